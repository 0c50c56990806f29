//go:build unix

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// nobody is the user that runs the server for root, whom PostgreSQL refuses.
const nobody = 65534

// startPostgres makes a database under dir, and serves it on a free port of loopback under a random password.
// Commits are synced, as by default. The server gets enough memory to hold the table and to build its indexes.
func startPostgres(ctx context.Context, programs, dir string) (conn *pgx.Conn, stop func() error, err error) {
	home, password := filepath.Join(dir, "postgres"), rand.Text()
	data, passwordFile := filepath.Join(home, "data"), filepath.Join(home, "password")
	if err := cmp.Or(os.Mkdir(home, 0o700), os.WriteFile(passwordFile, []byte(password), 0o600)); err != nil {
		return nil, nil, err
	}
	var user syscall.SysProcAttr
	if os.Geteuid() == 0 {
		user.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := cmp.Or(os.Chmod(dir, 0o711), os.Chown(home, nobody, nobody), os.Chown(passwordFile, nobody, nobody)); err != nil {
			return nil, nil, err
		}
	}
	call := func(program string, args ...string) error {
		cmd := exec.Command(filepath.Join(programs, program), append([]string{"-D", data}, args...)...)
		cmd.Dir, cmd.SysProcAttr = home, &user
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", program, err, out)
		}
		return nil
	}
	if err := call("initdb", "--username=bench", "--auth=scram-sha-256", "--pwfile="+passwordFile, "--no-sync"); err != nil {
		return nil, nil, err
	}
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	port := free.Addr().(*net.TCPAddr).Port
	settings := fmt.Sprintf("-c listen_addresses=127.0.0.1 -c port=%d -c unix_socket_directories='' -c shared_buffers=2GB -c maintenance_work_mem=2GB "+
		"-c max_wal_size=8GB -c random_page_cost=1.1 -c jit=off -c max_parallel_maintenance_workers=%d", port, runtime.GOMAXPROCS(0)-1)
	if err := cmp.Or(free.Close(), call("pg_ctl", "start", "--wait", "--log", filepath.Join(home, "log"), "-o", settings)); err != nil {
		return nil, nil, err
	}
	stopServer := func() error { return call("pg_ctl", "stop", "--wait", "--mode=immediate") }
	conn, err = pgx.Connect(ctx, fmt.Sprintf("host=127.0.0.1 port=%d user=bench password=%s dbname=postgres sslmode=disable", port, password))
	if err != nil {
		return nil, nil, errors.Join(err, stopServer())
	}
	return conn, func() error { return errors.Join(conn.Close(context.WithoutCancel(ctx)), stopServer()) }, nil
}

package marginal_test

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/marginal/marginal"
)

const accessACL, defaultACL = "system.posix_acl_access", "system.posix_acl_default"

const owner, namedUser, stranger, saver, owningGroup, namedGroup, saversGroup = 5001, 5002, 5003, 5004, 6001, 6002, 6003

// setACL sets the permissions of the owner, namedUser, the group, namedGroup, the mask and others.
func setACL(t *testing.T, path, attribute string, perms [6]uint32) []byte {
	t.Helper()
	const noID = 1<<32 - 1
	words := []uint32{2}
	for i, id := range []uint32{noID, namedUser, noID, namedGroup, noID, noID} {
		words = append(words, 1<<i|perms[i]<<16, id)
	}
	data, err := binary.Append(nil, binary.LittleEndian, words)
	require.NoError(t, err)
	if err = unix.Setxattr(path, attribute, data, 0); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) {
		t.Skip("no ACLs for these users here:", err)
	}
	require.NoError(t, err)
	return data
}

func TestSaveFileKeepsTheACLAndInheritsNone(t *testing.T) {
	folder := t.TempDir()
	listed, plain := filepath.Join(folder, "listed"), filepath.Join(folder, "plain")
	require.NoError(t, errors.Join(os.WriteFile(listed, nil, 0o600), os.WriteFile(plain, nil, 0o640)))
	want := setACL(t, listed, accessACL, [6]uint32{6, 4, 0, 0, 4, 0})
	setACL(t, folder, defaultACL, [6]uint32{7, 7, 7, 7, 7, 7})
	require.NoError(t, errors.Join(marginal.SaveFile(listed, oneNumber), marginal.SaveFile(plain, oneNumber)))

	got := make([]byte, len(want))
	_, err := unix.Getxattr(listed, accessACL, got)
	require.NoError(t, err)
	require.Equal(t, want, got)
	_, err = unix.Getxattr(plain, accessACL, got)
	require.ErrorIs(t, err, unix.ENODATA)
}

// asUser calls f on a thread that meets files as that user, and that ends with it.
func asUser(uid, gid int, groups []int, f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := errors.Join(unix.Setgroups(groups), unix.Setfsgid(gid), unix.Setfsuid(uid))
		if err == nil {
			err = f()
		}
		done <- err
	}()
	return <-done
}

// whoMayOpen asks the kernel whether each user, in each set of groups, may read and may write.
func whoMayOpen(t *testing.T, path string) (may []bool) {
	t.Helper()
	for _, uid := range []int{owner, namedUser, stranger} {
		for _, groups := range [][]int{
			nil, {owningGroup}, {namedGroup}, {saversGroup}, {owningGroup, namedGroup}, {owningGroup, saversGroup}, {namedGroup, saversGroup},
		} {
			require.NoError(t, asUser(uid, uid, groups, func() error {
				for _, flag := range []int{os.O_RDONLY, os.O_WRONLY} {
					f, err := os.OpenFile(path, flag, 0)
					if may = append(may, err == nil); err == nil {
						_ = f.Close()
					}
				}
				return nil
			}))
		}
	}
	return may
}

func TestSaveFileGivesNobodyNewAccess(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "model")
	require.NoError(t, errors.Join(os.Chmod(filepath.Dir(folder), 0o755), os.Chmod(folder, 0o777)))
	if testing.Short() || asUser(saver, saversGroup, nil, func() error { return os.WriteFile(path, nil, 0o600) }) != nil {
		t.Skip("needs to act as other users")
	}
	setACL(t, folder, defaultACL, [6]uint32{7, 7, 7, 7, 7, 7})
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 120 {
		var perms [6]uint32
		for i := range perms {
			perms[i] = random.Uint32N(8)
		}
		require.NoError(t, os.Chown(path, owner, owningGroup))
		if setACL(t, path, accessACL, perms); trial%3 == 0 {
			require.NoError(t, unix.Removexattr(path, accessACL))
		}
		before := whoMayOpen(t, path)
		// The saver may keep the owner and the group, either one, or neither.
		uid, groups := []int{owner, saver}[trial%2], [][]int{{owningGroup}, nil}[trial/2%2]
		require.NoError(t, asUser(uid, saversGroup, groups, func() error { return marginal.SaveFile(path, oneNumber) }))
		after := whoMayOpen(t, path)
		if uid == owner && groups != nil {
			require.Equal(t, before, after, "trial %d: %v", trial, perms)
		}
		for i := range after {
			require.True(t, before[i] || !after[i], "trial %d: %v lets in %d", trial, perms, i)
		}
	}
}

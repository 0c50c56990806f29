package container

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Linux keeps a file's list in an extended attribute: a 32-bit version, then the entries,
// all little-endian (linux/posix_acl_xattr.h).
const (
	aclAttribute     = "system.posix_acl_access"
	aclVersion       = 2
	maxAttributeSize = 64 << 10
)

// readACL returns nil if the file has only its permission bits.
func readACL(path string) (acl, error) {
	data := make([]byte, maxAttributeSize)
	n, err := unix.Getxattr(path, aclAttribute, data)
	if err != nil {
		return nil, unlessAbsent("getxattr", err)
	}
	if n < 4 || le.Uint32(data) != aclVersion {
		return nil, fmt.Errorf("%w: the ACL of %s is not of version %d", errors.ErrUnsupported, path, aclVersion)
	}
	list := make(acl, (n-4)/binary.Size(aclEntry{}))
	_, err = binary.Decode(data[4:n], le, list)
	return list, err
}

// writeACL also sets the permission bits.
func writeACL(f *os.File, list acl) error {
	data, err := binary.Append(le.AppendUint32(nil, aclVersion), le, list)
	if err != nil {
		return err
	}
	return os.NewSyscallError("fsetxattr", unix.Fsetxattr(int(f.Fd()), aclAttribute, data, 0))
}

func removeACL(f *os.File) error {
	return unlessAbsent("fremovexattr", unix.Fremovexattr(int(f.Fd()), aclAttribute))
}

// unlessAbsent drops an error that only says that the file, or its file system, has no list.
func unlessAbsent(call string, err error) error {
	if errors.Is(err, unix.ENODATA) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return os.NewSyscallError(call, err)
}

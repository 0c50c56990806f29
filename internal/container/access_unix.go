//go:build unix

package container

import (
	"os"
	"syscall"
)

// An acl is a POSIX access control list. Plain permission bits are a list of three entries.
type acl []aclEntry

// An aclEntry is laid out as Linux stores it.
type aclEntry struct {
	Tag  uint16
	Perm uint16 // rwx
	ID   uint32 // of a named user or group
}

// The tags of entries.
const (
	tagOwner uint16 = 1 << iota
	tagNamedUser
	tagGroup
	tagNamedGroup
	tagMask // the most that named users and all groups get
	tagOther
)

// CopyAccess gives the new file f the owner, group and permissions of the file old at path,
// as far as this process may. Where it may not, access is narrowed, so that nobody gains any.
func CopyAccess(f *os.File, path string, old os.FileInfo) error {
	list, err := readACL(path)
	if err != nil {
		return err
	}
	if list == nil {
		mode := uint16(old.Mode().Perm())
		list = acl{{Tag: tagOwner, Perm: mode >> 6}, {Tag: tagGroup, Perm: mode >> 3 & 7}, {Tag: tagOther, Perm: mode & 7}}
	}
	want, _ := old.Sys().(*syscall.Stat_t)
	if f.Chown(int(want.Uid), int(want.Gid)) != nil {
		_ = f.Chown(-1, int(want.Gid)) // Stat tells what was kept
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	got, _ := info.Sys().(*syscall.Stat_t)
	if got.Uid != want.Uid { // the old owner may now match any other entry
		list.limit(tagNamedUser|tagGroup|tagNamedGroup|tagOther, list.common(tagOwner))
	}
	if got.Gid != want.Gid { // the old group's members may now be others, and anyone may be in the new group
		list.limit(tagOther, list.common(tagGroup|tagMask))
		list.limit(tagGroup, list.common(tagNamedGroup|tagOther))
	}
	return list.apply(f)
}

// common returns the permissions that all entries with one of the tags grant.
func (list acl) common(tags uint16) uint16 {
	perm := uint16(7)
	for _, e := range list {
		if e.Tag&tags != 0 {
			perm &= e.Perm
		}
	}
	return perm
}

// limit removes all but perm from the entries with one of the tags.
func (list acl) limit(tags, perm uint16) {
	for i, e := range list {
		if e.Tag&tags != 0 {
			list[i].Perm &= perm
		}
	}
}

// apply replaces the access to f, including any list that f inherited from its folder.
func (list acl) apply(f *os.File) error {
	if len(list) > 3 {
		if writeACL(f, list) == nil {
			return nil
		}
		// Plain bits cannot exclude the users that the list did, so only the owner keeps access.
		list.limit(tagGroup|tagOther, 0)
	}
	if err := removeACL(f); err != nil {
		return err
	}
	return f.Chmod(os.FileMode(list.common(tagOwner)<<6 | list.common(tagGroup)<<3 | list.common(tagOther)))
}

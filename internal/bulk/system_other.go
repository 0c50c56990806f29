//go:build !linux

package bulk

import "os"

func reserve(*os.File, int64, int64) {}

func startWriting(*os.File, int64, int64) {}

func isCached(*os.File, int64) bool { return false }

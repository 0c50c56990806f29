package source

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/vision"
)

var imageExtensions = []string{".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}

// readImageFolder lists the images in the sub-folders of root, one for each concept.
// They are decoded when they are used.
func readImageFolder(root string) (Items, error) {
	names, concepts, others, err := listImages(root)
	if err != nil {
		return Items{}, err
	}
	paths := make([]string, len(names))
	for row, name := range names {
		paths[row] = filepath.Join(root, name)
	}
	picture := func(row int) (image.Image, error) { return vision.Read(paths[row], 0) }

	about := "image files"
	if len(others) > 0 {
		about += fmt.Sprintf(" (passed over: %d, such as %s)", len(others), others[0])
	}
	data := marginal.Dataset{X: vision.Files(paths), Y: marginal.NewClasses(concepts)}
	return Items{Dataset: data, About: about, Names: names, Picture: picture}, nil
}

// listImages returns the path within root and the concept of each image, and the
// paths of whatever else is there and is not hidden.
func listImages(root string) (names, concepts, others []string, err error) {
	folders, err := visibleEntries(root)
	if err != nil {
		return nil, nil, nil, err
	}
	for _, concept := range folders {
		folder := filepath.Join(root, concept)
		if info, err := os.Stat(folder); err == nil && !info.IsDir() {
			others = append(others, concept)
			continue
		}
		files, err := visibleEntries(folder)
		if err != nil {
			return nil, nil, nil, err
		}
		before := len(names)
		for _, file := range files {
			if name := filepath.Join(concept, file); slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(file))) {
				names, concepts = append(names, name), append(concepts, concept)
			} else {
				others = append(others, name)
			}
		}
		if len(names) == before {
			return nil, nil, nil, fmt.Errorf("%s: a concept's folder must itself hold images (%s)", folder, strings.Join(imageExtensions, " "))
		}
	}
	if len(names) == 0 {
		return nil, nil, nil, fmt.Errorf("%s: want IDX files, or a sub-folder of images for each concept", root)
	}
	return names, concepts, others, nil
}

// visibleEntries lists a folder without hidden files and what macOS adds to archives.
func visibleEntries(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && name != "__MACOSX" {
			names = append(names, name)
		}
	}
	return names, err
}

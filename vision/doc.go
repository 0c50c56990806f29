// Package vision turns images into descriptors.
package vision

// Package libsvm is what the text formats of LIBSVM and LIBLINEAR share: rows of
// index:value, and the header and body of a model file. Errors wrap a sentinel and
// name no package.
package libsvm

package temporal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"unsafe"
)

// hashOf returns a hash of all that v holds. It depends on no address and on no
// order of a map, so it is the same in every process.
func hashOf(ctx context.Context, v any) (string, error) {
	sum := hasher{ctx, map[reference]string{}}.sum(reflect.ValueOf(&v).Elem())
	return sum, ctx.Err()
}

type hasher struct {
	ctx  context.Context
	seen map[reference]string // the hash of each, or "" while it is being made
}

// A reference is a pointer, a slice or a map.
type reference struct {
	to     unsafe.Pointer
	length int
	of     reflect.Type
}

func (h hasher) sum(v reflect.Value) string {
	return digest(func(w io.Writer) { h.write(w, v) })
}

func digest(write func(io.Writer)) string {
	sum := sha256.New()
	write(sum)
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// isSync reports whether a type is a lock or a counter, and so no setting.
func isSync(t reflect.Type) bool { return t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic" }

func (h hasher) write(w io.Writer, v reflect.Value) {
	if isSync(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Interface:
		if v.IsNil() {
			fmt.Fprint(w, "nil;")
			return
		}
		fmt.Fprintf(w, "%q %q:", v.Elem().Type().PkgPath(), v.Elem().Type())
		h.write(w, v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("fingerprint") != "-" {
				fmt.Fprint(w, field.Name, ":")
				h.write(w, value)
			}
		}
	case reflect.Array:
		h.writeItems(w, v)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		h.writeReference(w, v)
	case reflect.Func:
		fmt.Fprintf(w, "%q;", nameOfFunc(v))
	case reflect.Chan, reflect.UnsafePointer:
	case reflect.String:
		fmt.Fprintf(w, "%q;", v.String())
	case reflect.Bool:
		fmt.Fprint(w, v.Bool(), ";")
	default:
		writeNumber(w, v)
	}
}

// writeNumber bypasses any String method, which may give two numbers one name.
func writeNumber(w io.Writer, v reflect.Value) {
	switch {
	case v.CanInt():
		fmt.Fprint(w, v.Int(), ";")
	case v.CanUint():
		fmt.Fprint(w, v.Uint(), ";")
	case v.CanFloat():
		fmt.Fprint(w, v.Float(), ";")
	default:
		fmt.Fprint(w, v.Complex(), ";")
	}
}

// writeReference reads what is shared only once, and stops at a cycle.
func (h hasher) writeReference(w io.Writer, v reflect.Value) {
	if v.IsNil() {
		fmt.Fprint(w, "nil;")
		return
	}
	r := reference{to: v.UnsafePointer(), of: v.Type()}
	if v.Kind() == reflect.Slice {
		r.length = v.Len()
	}
	if _, ok := h.seen[r]; !ok && h.ctx.Err() == nil {
		h.seen[r] = ""
		h.seen[r] = digest(func(w io.Writer) {
			switch v.Kind() {
			case reflect.Pointer:
				h.write(w, v.Elem())
			case reflect.Slice:
				h.writeItems(w, v)
			default:
				h.writeMap(w, v)
			}
		})
	}
	fmt.Fprint(w, h.seen[r], ";")
}

func (h hasher) writeItems(w io.Writer, v reflect.Value) {
	fmt.Fprint(w, v.Len(), ";")
	if item := v.Type().Elem(); v.Kind() == reflect.Slice && isPlain(item) {
		for chunk := range slices.Chunk(unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(item.Size())), 1<<20) {
			if h.ctx.Err() == nil {
				_, _ = w.Write(chunk) // a hash never fails
			}
		}
		return
	}
	for i := 0; i < v.Len() && h.ctx.Err() == nil; i++ {
		h.write(w, v.Index(i))
	}
}

// isPlain reports whether a type is numbers without padding, whose bytes are its value.
func isPlain(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return t.Kind() <= reflect.Complex128
	}
	var size uintptr
	for field := range t.Fields() {
		if !isPlain(field.Type) || field.Tag != "" {
			return false
		}
		size += field.Type.Size()
	}
	return size == t.Size() && !isSync(t)
}

// writeMap reads the values in the order of their keys, since the hash of a cycle
// depends on where it is entered.
func (h hasher) writeMap(w io.Writer, v reflect.Value) {
	values := map[string][]reflect.Value{} // keys that are pointers may have one hash
	for key, value := range v.Seq2() {
		sum := h.sum(key)
		values[sum] = append(values[sum], value)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var sums []string
		for _, value := range values[key] {
			sums = append(sums, h.sum(value))
		}
		slices.Sort(sums)
		fmt.Fprint(w, key, sums)
	}
}

// literal matches the name of a function literal, which changes with inlining.
var literal = regexp.MustCompile(`\.func\d+(\.\d+)*$`)

func nameOfFunc(v reflect.Value) string {
	if v.IsNil() {
		return ""
	}
	f := runtime.FuncForPC(v.Pointer())
	if !literal.MatchString(f.Name()) {
		return f.Name()
	}
	// The line of the first instruction changes with optimization and the CPU. That of
	// the keyword func does not, but the runtime keeps it in a field of its own.
	frame, _ := runtime.CallersFrames([]uintptr{f.Entry() + 1}).Next()
	line := int64(frame.Line)
	if start := reflect.ValueOf(frame).FieldByName("startLine"); start.CanInt() {
		line = start.Int()
	}
	return fmt.Sprint(path.Base(frame.File), ":", line)
}

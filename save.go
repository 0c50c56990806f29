package marginal

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"

	"github.com/marginal/marginal/internal/container"
)

// A Storable can be saved. Its type must also be known to [Register].
type Storable interface {
	// StoredType returns the name under which the type is registered: its
	// package's import path, a dot and a name, as in "example.com/lda.Model".
	// Files hold it, so it must never change.
	StoredType() string
	// Encode puts the value's fields into e.
	Encode(e *Encoder)
}

// A registration is what Register was told about a stored type.
type registration struct {
	goType reflect.Type
	decode func(*Decoder) (Storable, error)
}

var registrations sync.Map // by stored type

func registrationOf(storedType string) (registration, bool) {
	entry, _ := registrations.Load(storedType)
	r, ok := entry.(registration)
	return r, ok
}

// Register tells [Load] how to rebuild a type from the fields that its Encode
// method put. Call it from the init function of the type's package. The function
// decode must check that the fields fit together, and return an error if not.
// Register panics if the name is taken.
func Register[S Storable](storedType string, decode func(d *Decoder) (S, error)) {
	r := registration{reflect.TypeFor[S](), func(d *Decoder) (Storable, error) { return decode(d) }}
	if _, taken := registrations.LoadOrStore(storedType, r); taken {
		panic("marginal: " + storedType + " is registered twice")
	}
}

// Save writes a model, a transformer or an index, with all that it nests. If some
// part is not [Storable], Save fails before it writes anything. The file opens on
// any CPU and in every later version of this module.
func Save[M any](w io.Writer, model M) error {
	record, err := encode(model, 0)
	if err == nil {
		err = container.Write(w, record)
	}
	if err != nil {
		return fmt.Errorf("marginal: save: %w", container.WrapDamage(err, ErrFormat))
	}
	return nil
}

// Load reads what [Save] wrote, as an interface or as its concrete type:
//
//	model, err := marginal.Load[marginal.Predictor](r)
//	index, err := marginal.Load[*knn.Index](r)
//
// A file that is cut short or damaged is [ErrFormat]. The program must import the
// package of each saved type; if it does not, the error is [ErrUnknownType] and
// names the package. Load reads nothing past the end of the model. Given the *os.File or
// *bytes.Reader itself, it learns the size and allocates just the model.
func Load[M any](r io.Reader) (M, error) {
	var model M
	record, err := container.Read(r)
	if err == nil {
		model, err = decode[M](record)
	}
	if err != nil {
		return model, fmt.Errorf("marginal: load: %w", container.WrapDamage(err, ErrFormat))
	}
	return model, nil
}

func encode[M any](model M, depth int) (*container.Record, error) {
	if record, ok := any(model).(*container.Record); ok { // an index lays out its own arrays
		return record, nil
	}
	s, ok := any(model).(Storable)
	if !ok || isNilPointer(s) {
		return nil, fmt.Errorf("%w: %T is nil or does not implement marginal.Storable", ErrUnsupported, model)
	}
	r, ok := registrationOf(s.StoredType())
	if !ok {
		return nil, fmt.Errorf("%w: %s could not be loaded again: pass it to marginal.Register", ErrUnknownType, s.StoredType())
	}
	if r.isInheritedBy(reflect.TypeOf(s)) {
		return nil, fmt.Errorf("%w: %T embeds a %s and would load as one; give it its own StoredType and Encode", ErrUnsupported, s, r.goType)
	}
	if depth > container.MaxDepth {
		return nil, fmt.Errorf("%w: models nest more than %d deep", ErrTooLarge, container.MaxDepth)
	}
	e := &Encoder{record: container.Record{Type: s.StoredType()}, depth: depth, names: map[string]bool{}}
	s.Encode(e)
	return &e.record, e.err
}

func decode[M any](record *container.Record) (M, error) {
	var none M
	if raw, ok := any(&none).(**container.Record); ok {
		*raw = record
		return none, nil
	}
	r, ok := registrationOf(record.Type)
	if !ok {
		path := record.Type[:max(strings.LastIndex(record.Type, "."), 0)]
		return none, fmt.Errorf("%w %q: add import _ %q, or upgrade it", ErrUnknownType, record.Type, path)
	}
	d := newDecoder(record)
	s, err := r.run(d)
	if err == nil {
		d.checkUnread(record)
	}
	if d.err != nil { // the cause of whatever was made of a zero value
		return none, d.err
	}
	if err != nil {
		return none, fmt.Errorf("%w: %s: %w", ErrFormat, record.Type, err)
	}
	model, ok := s.(M)
	if !ok {
		return none, fmt.Errorf("%w: the file holds a %T, not a %s", ErrUnsupported, s, typeName[M]())
	}
	return model, nil
}

// run recovers from a panic that follows a failed Get, such as the use of a nil part
// whose package is not imported. The Decoder has the error that explains it.
func (r registration) run(d *Decoder) (Storable, error) {
	defer func() {
		if d.err != nil {
			_ = recover()
		}
	}()
	return r.decode(d)
}

// isInheritedBy reports whether t is not the registered type but embeds a Storable.
func (r registration) isInheritedBy(t reflect.Type) bool {
	if t = pointee(t); t.Kind() != reflect.Struct || t == pointee(r.goType) || r.goType.Kind() == reflect.Interface {
		return false
	}
	storable := reflect.TypeFor[Storable]()
	for field := range t.Fields() {
		if field.Anonymous && (field.Type.Implements(storable) || reflect.PointerTo(field.Type).Implements(storable)) {
			return true
		}
	}
	return false
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func typeName[M any]() string { return reflect.TypeFor[M]().String() }

func isNilPointer(s Storable) bool {
	v := reflect.ValueOf(s)
	return v.Kind() == reflect.Pointer && v.IsNil()
}

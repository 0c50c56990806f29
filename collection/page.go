//go:build unix || windows

package collection

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/wire"
)

// MaxPagedHits is the most hits on the earlier pages of a search. More are [marginal.ErrTooLarge].
const MaxPagedHits = 1 << 16

// A Hit is an item that a search found.
type Hit struct {
	Key      string
	Distance float64   // under the collection's metric, from the vector as stored; less is nearer
	Vector   []float32 // only under [Whole]
	Payload  []byte    // only under [Whole]

	attributes []byte // as stored, since a map for each hit can take longer than the search
}

// Attributes returns the item's attributes, in a new map.
func (h Hit) Attributes() Attributes { return decodeAttributes(h.attributes) }

func (h Hit) item() Item { return Item{h.Key, h.Vector, h.Attributes(), h.Payload} }

// A Page is the answer to a search.
type Page struct {
	Hits []Hit // nearest first, and equally near ones in the order of their last puts

	earlier trail
	keys    []string // of the hits, which the caller may change; nil on the last page
	groups  []int64
}

// Next returns the token for [After] that leads to the next page, or "" if this one has fewer than k hits.
// A token is safe in a URL, and stays valid when the collection is reopened. It grows by 11 characters
// for each hit so far, or by 22 with groups. It is signed but not encrypted: it hides keys and
// strings, but not the integers or times by which hits are grouped.
func (p Page) Next() string {
	if len(p.keys) == 0 {
		return ""
	}
	t := p.earlier
	t.hashes, t.groups = slices.Clip(t.hashes), slices.Concat(t.groups, p.groups)
	for _, key := range p.keys {
		t.hashes = append(t.hashes, hashOf(t.secret, key))
	}
	body := wire.AppendArray(wire.AppendArray(nil, t.hashes), t.groups)
	return base64.RawURLEncoding.EncodeToString(append(body, t.sign(body)...))
}

// A trail is the hits of earlier pages. It names them by key, since a put changes an item's ID.
type trail struct {
	secret  *secret
	groupBy string
	hashes  []uint64
	groups  []int64 // empty without groupBy
}

const signatureSize = 8

func (t *trail) sign(body []byte) []byte {
	mac := hmac.New(sha256.New, t.secret[:])
	mac.Write(wire.AppendBytes(nil, t.groupBy))
	mac.Write(body)
	return mac.Sum(nil)[:signatureSize]
}

var errTooManyPages = fmt.Errorf("%w: the earlier pages have more than %d hits", marginal.ErrTooLarge, MaxPagedHits)

// read fills the trail from a token.
func (t *trail) read(token string) error {
	if len(token) > base64.RawURLEncoding.EncodedLen(16*MaxPagedHits+2*binary.MaxVarintLen32+signatureSize) {
		return errTooManyPages
	}
	data, err := base64.RawURLEncoding.Strict().DecodeString(token)
	n := len(data) - signatureSize
	if err != nil || n < 0 || !hmac.Equal(data[n:], t.sign(data[:n])) {
		return fmt.Errorf("%w: the token of After is altered, or is of another collection or grouping", marginal.ErrValue)
	}
	r := wire.NewReader(data[:n])
	if t.hashes, t.groups = wire.Array[uint64](&r), wire.Array[int64](&r); len(t.hashes) > MaxPagedHits {
		return errTooManyPages
	}
	return nil
}

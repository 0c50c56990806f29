package lexicon

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTableAgreesWithMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table Table
	require.Equal(t, []int32{Absent, Absent}, table.FindAll(nil, []string{"", "a"}))
	require.EqualValues(t, Absent, table.Find(""))
	numbers, order, held := map[string]int32{}, []string{}, []string{}
	for range 40 {
		rows := make([][]string, random.IntN(5))
		for i := range rows {
			for range random.IntN(3 * batch) {
				rows[i] = append(rows[i], strings.Repeat(strconv.Itoa(random.IntN(3000)), random.IntN(6)))
			}
		}
		before, after := []int32{7}, []int32{7}
		for _, s := range slices.Concat(rows...) {
			number, ok := numbers[s]
			if !ok {
				number = Absent
			}
			before = append(before, number)
		}
		for _, s := range slices.Concat(rows...) {
			if _, ok := numbers[s]; !ok {
				numbers[s], order = int32(len(order)), append(order, s)
			}
			after = append(after, numbers[s])
		}
		require.Equal(t, before, table.FindAll([]int32{7}, rows...))
		require.Equal(t, after, table.AddAll([]int32{7}, rows...))
		held = append(held, table.Strings()[len(held):]...)
	}
	require.Equal(t, order, held)
	fitted := New(slices.Concat(order, order[:5]))
	require.Equal(t, order, fitted.Strings())
	for i, s := range order {
		require.EqualValues(t, i, fitted.Find(s))
	}
}

func TestStringsOfOneHashStayApart(t *testing.T) {
	seen, pair := map[uint32]int{}, []string(nil)
	for i := 0; pair == nil; i++ {
		hash := hashOf(strconv.Itoa(i))
		if other, ok := seen[hash]; ok {
			pair = []string{strconv.Itoa(other), strconv.Itoa(i)}
		}
		seen[hash] = i
	}
	table := New(pair[:1])
	require.Equal(t, []int32{0, Absent}, table.FindAll(nil, pair))
	require.Equal(t, []int32{0, 1, 0, 1}, table.AddAll(nil, pair, pair))
	require.Equal(t, []int32{0, 1}, table.FindAll(nil, pair))
}

func TestInternCopies(t *testing.T) {
	var table Table
	text := []byte("word")
	word := table.Intern(text)
	text[0] = 'l'
	require.Equal(t, []string{"word", "lord"}, []string{word, table.Intern(text)})
}

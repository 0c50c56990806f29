package lexicon

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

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
				rows[i] = append(rows[i], strings.Repeat(strconv.Itoa(random.IntN(3000)), random.IntN(9)))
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

func TestEveryByteCounts(t *testing.T) {
	var list []string
	for length := range inlineBytes + 4 {
		zeros := strings.Repeat("\x00", length)
		list = append(list, zeros)
		for at := range length {
			list = append(list, zeros[:at]+"x"+zeros[at+1:])
		}
	}
	table := New(list)
	require.Equal(t, list, table.Strings())
}

func TestLongStringsOfOneKeyStayApart(t *testing.T) {
	long := strings.Repeat("x", inlineBytes+1)
	table := New([]string{long})
	var k key
	k.set(long)
	require.Zero(t, table.settle(long, &k, k.hash(), false))
	require.EqualValues(t, Absent, table.settle(long+"y", &k, k.hash(), false))
}

func TestCensusLeavesRoomAndReplaceReusesIt(t *testing.T) {
	for _, distinct := range []int{0, 1, 63, 20_000} {
		list := make([]string, distinct)
		for i := range list {
			list[i] = strconv.Itoa(i)
		}
		census := NewCensus(2 * distinct)
		census.Add(list, list)
		table := census.Table()
		room := cap(table.bounds)
		require.Less(t, room, distinct+distinct/8+2*batch)
		table.AddAll(nil, list)
		require.Equal(t, room, cap(table.bounds))

		kept := table.Strings()[min(distinct, 1):]
		slices.Reverse(kept)
		table.Replace(kept)
		require.Equal(t, kept, table.Strings())
		for i, number := range table.FindAll(nil, list) {
			require.EqualValues(t, (distinct-i)%distinct-1, number)
		}
	}
}

func TestPoolCopies(t *testing.T) {
	var pool Pool
	var got, want []string
	var text []byte
	const prefix = "a feature of some length="
	for i := range 6 * mostShared {
		text = strconv.AppendInt(append(text[:0], prefix...), int64(i%(2*mostShared)), 10)
		got, want = append(got, pool.String(text)), append(want, string(text))
	}
	require.True(t, slices.Equal(want, got))
	shared := pool.shared.String(0)
	require.Same(t, unsafe.StringData(shared), unsafe.StringData(pool.String([]byte(shared))))
}

func TestSort(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	list := make([]string, 5000)
	for i := range list {
		list[i] = strings.Repeat("x", []int{0, 7, 70}[i%3])
		for range random.IntN(12) {
			list[i] += []string{"\x00", "a", "\xff"}[random.IntN(3)]
		}
	}
	want := slices.Sorted(slices.Values(list))
	require.NoError(t, Sort(t.Context(), list))
	require.Equal(t, want, list)
}

package dataset_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

func TestRunIsOrderedByScoreAndReadsBackExactly(t *testing.T) {
	run, err := dataset.ReadRun(strings.NewReader("\ufeff# notes\r\n7\tQ0\td10 1  0.1 sys\r\n\r\n" +
		"8 0 é#1 0 -1e-300 sys more words\n\ufeff7 Q0 d9 2 0.1 sys\n7 Q0 a 3 0.30000000000000004 sys"))
	require.NoError(t, err)
	require.Equal(t, dataset.Run{Name: "sys", Topics: map[string]dataset.Results{
		"7": {IDs: []string{"a", "d9", "d10"}, Scores: []float64{0.30000000000000004, 0.1, 0.1}},
		"8": {IDs: []string{"é#1"}, Scores: []float64{-1e-300}},
	}}, run)
	var file bytes.Buffer
	require.NoError(t, dataset.WriteRun(&file, run))
	require.Equal(t, "7 Q0 a 1 0.30000000000000004 sys\n7 Q0 d9 2 0.1 sys\n7 Q0 d10 3 0.1 sys\n8 Q0 é#1 1 -1e-300 sys\n", file.String())
}

func TestQrelsReadBackExactly(t *testing.T) {
	const text = "1 0 a top 2\n1 0 b low -1\n2 0 a top 0\n"
	stratified := dataset.Qrels{Stratified: true}
	pools, err := stratified.Read(strings.NewReader(text))
	require.NoError(t, err)
	require.Equal(t, dataset.Pool{Grades: map[string]int{"a": 2, "b": -1}, Strata: map[string]string{"a": "top", "b": "low"}}, pools["1"])
	var five, four bytes.Buffer
	require.NoError(t, stratified.Write(&five, pools))
	require.Equal(t, text, five.String())
	require.NoError(t, dataset.Qrels{}.Write(&four, pools))
	plain, err := dataset.Qrels{}.Read(&four)
	require.NoError(t, err)
	require.Equal(t, map[string]dataset.Pool{"1": {Grades: pools["1"].Grades}, "2": {Grades: pools["2"].Grades}}, plain)
}

func TestTRECReadersDoNotGuess(t *testing.T) {
	run := func(r io.Reader) error { _, err := dataset.ReadRun(r); return err }
	four := func(r io.Reader) error { _, err := dataset.Qrels{}.Read(r); return err }
	five := func(r io.Reader) error { _, err := dataset.Qrels{Stratified: true}.Read(r); return err }
	for _, c := range []struct {
		read       func(io.Reader) error
		text, want string
	}{
		{run, "1 Q0 a 1 0.5", "5 fields"},
		{run, "topic Q0 ID rank score name", "the rank"},
		{run, "1 Q0 a 1 0,5 sys", "the score"},
		{run, "1 Q0 a 1 NaN sys", "the score"},
		{run, "1 Q0 shot 12 1 0.9 sys\n1 Q0 shot 13 2 0.8 sys", "line 2"},
		{run, "1 Q0 a 1 2 sys\n1 Q0 a 2 1 sys", "twice"},
		{run, "# nothing\n", "no rows"},
		{four, "1 0 a 1 1", "set Stratified"},
		{four, "1 0 a 0.5", "the grade"},
		{four, "1 0 a 1\n1 0 a 0", "twice"},
		{five, "1 0 a 1", "unset Stratified"},
	} {
		assert.ErrorContains(t, c.read(strings.NewReader(c.text)), c.want, c.text)
	}
}

func TestTRECWritersRefuseWhatWouldBreakALine(t *testing.T) {
	var file bytes.Buffer
	run := func(name, topic string, ids []string, scores ...float64) error {
		return dataset.WriteRun(&file, dataset.Run{Name: name, Topics: map[string]dataset.Results{
			"0": {IDs: []string{"a"}, Scores: []float64{1}}, topic: {IDs: ids, Scores: scores},
		}})
	}
	qrels := func(topic, id, stratum string) error {
		return dataset.Qrels{Stratified: true}.Write(&file, map[string]dataset.Pool{
			topic: {Grades: map[string]int{id: 1}, Strata: map[string]string{id: stratum}},
		})
	}
	for _, bad := range []string{"", "a b", "a\tb", "a\n", "a\r", "a\x00", "a\u00a0b", "\ufeffa", "\xff"} {
		for _, err := range []error{
			run(bad, "1", nil), run("sys", bad, nil), run("sys", "1", []string{bad}, 1),
			qrels(bad, "a", "1"), qrels("1", bad, "1"), qrels("1", "a", bad),
		} {
			require.ErrorIs(t, err, marginal.ErrValue, "%q", bad)
		}
	}
	require.ErrorIs(t, qrels("#1", "a", "1"), marginal.ErrValue)
	require.ErrorIs(t, run("sys", "1", []string{"a", "a"}, 1, 2), marginal.ErrValue)
	require.ErrorIs(t, run("sys", "1", []string{"a"}, math.NaN()), marginal.ErrNotFinite)
	require.ErrorIs(t, run("sys", "1", []string{"a"}), marginal.ErrShape)
	require.Zero(t, file.Len())
}

func BenchmarkTREC(b *testing.B) {
	for _, topics := range []int{30, 300} {
		var runText, qrelsText bytes.Buffer
		for i := range topics * 1000 {
			fmt.Fprintf(&runText, "%d Q0 shot%d %d %g sys\n", i/1000, i, i%1000+1, math.Sin(float64(i)))
			fmt.Fprintf(&qrelsText, "%d 0 shot%d %d %d\n", i/1000, i, i%2, i%3-1)
		}
		var run dataset.Run
		var pools map[string]dataset.Pool
		measure := func(name string, do func() error) {
			b.Run(fmt.Sprint(name, "/", topics*1000), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, do())
				}
			})
		}
		format := dataset.Qrels{Stratified: true}
		measure("ReadRun", func() (err error) { run, err = dataset.ReadRun(bytes.NewReader(runText.Bytes())); return err })
		measure("WriteRun", func() error { return dataset.WriteRun(io.Discard, run) })
		measure("ReadQrels", func() (err error) { pools, err = format.Read(bytes.NewReader(qrelsText.Bytes())); return err })
		measure("WriteQrels", func() error { return format.Write(io.Discard, pools) })
	}
}

func ExampleWriteRun() {
	var file bytes.Buffer
	err := dataset.WriteRun(&file, dataset.Run{Name: "svm", Topics: map[string]dataset.Results{
		"boat": {IDs: []string{"shot1_4", "shot7_2"}, Scores: []float64{0.25, 1.5}},
	}})
	fmt.Print(file.String(), err)
	// Output:
	// boat Q0 shot7_2 1 1.5 svm
	// boat Q0 shot1_4 2 0.25 svm
	// <nil>
}

func ExampleQrels() {
	pools, err := dataset.Qrels{Stratified: true}.Read(strings.NewReader("boat 0 shot7_2 1 1\nboat 0 shot1_4 2 -1\n"))
	fmt.Println(pools["boat"].Grades, pools["boat"].Strata, err)
	// Output: map[shot1_4:-1 shot7_2:1] map[shot1_4:2 shot7_2:1] <nil>
}

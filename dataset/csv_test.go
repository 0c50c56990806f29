package dataset_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

func readCSV(t *testing.T, format dataset.CSV, text string) dataset.Table {
	t.Helper()
	table, err := format.Read(strings.NewReader(text))
	require.NoError(t, err, "%.200q", text)
	return table
}

func TestCSVAsSaved(t *testing.T) {
	want := dataset.Table{FeatureNames: []string{"a", "b"}, TargetName: "kind", Dataset: marginal.Dataset{
		X: marginal.Dense{Data: []float32{1.125, 1, -0.5, 0}, Dim: 2},
		Y: marginal.NewClasses([]string{"café", "dog"}),
	}}
	for _, text := range []string{
		"a,b,kind\n1.125,1,café\n-0.5,0,dog\n",
		"a;b;kind\n1,125;1;café\n-0,5;0;dog\n",
		"a\tb\tkind\n1.125\tTRUE\tcafé\n-5e-1\tFalse\tdog\n",
		"a|b|kind\n1.125|1|café\n-.5|0|dog\n",
		"  a     b kind\n  1.125 1 café\n -0.5   0 dog\n",
		"sep=;\na;b;kind\n1,125;1;café\n-0,5;0;dog\n",
		" \"a\" , b , kind\n\"1,125\", 1 ,\u00a0café\n\"-0,5\",\"0\",\"dog\"\n",
		"a,b,kind,\n1.125,1,café,\n,,,\n-0.5,0,dog,\n",
		"Pets of 2024\n\nweighed,,\na,b,kind\n1.125,1,café\n-0.5,0,dog\n",
		"Pets, weighed\na;b;kind\n1,125;1;café\n-0,5;0;dog\n",
		",a,b,kind\n0,1.125,1,café\n1,-0.5,0,dog\n",
		"# Pets; weighed, in 2024\n#\n#5\" wide\na,b,kind\n# a, b\n1.125,1,café\n-0.5,0,dog\n#end\n",
		"Pets\n# one, two, 3\na;b;kind\n1,125;1;café\n-0,5;0;dog\n",
		strings.Repeat("# x,y,1\n", 100) + "a\tb\tkind\n1.125\t1\tcafé\n-0.5\t0\tdog\n",
		"# by NumPy\n# a,b,kind\n1.125,1,café\n-0.5,0,dog\n",
		"# a b kind\n1.125 1 café\n-0.5 0 dog\n",
		"#a\tb\tkind\n1.125\t1\tcafé\n-0.5\t0\tdog\n",
		"\"\",a,b,kind\n\"1\",1.125,1,café\n\"2\",-0.5,0,dog\n",
		"Unnamed: 0,a,b,kind\n0,1.125,1,café\n1,-0.5,0,dog\n",
	} {
		for _, form := range savedForms(t, text) {
			for _, column := range []dataset.Columns{dataset.Named("kind"), dataset.Last(1), dataset.At(-1)} {
				assert.Equal(t, want, readCSV(t, dataset.CSV{Classes: column}, form), "%q", form)
			}
		}
	}
}

func TestCSVRoles(t *testing.T) {
	format := dataset.CSV{Tags: dataset.Last(2), Weights: dataset.At(1), Groups: dataset.Named("video"), Ignore: dataset.Named("file"), Skip: 1}
	got := readCSV(t, format, "made,today\nfile,w,video,x,sky,sea\na.png,2,v9,5,1,\nb.png,0.5,v1,6,0,1.0\nc.png,1,v9,7,NA,0\n")
	assert.Equal(t, dataset.Table{FeatureNames: []string{"x"}, WeightName: "w", GroupName: "video", Dataset: marginal.Dataset{
		X:       marginal.Dense{Data: []float32{5, 6, 7}, Dim: 1},
		Y:       marginal.Tags{Labels: marginal.NewLabels("sky", "sea"), Marks: []marginal.Mark{1, -1, 0, 1, -1, 0}},
		Weights: []float64{2, 0.5, 1},
		Groups:  []int64{0, 1, 0},
	}}, got)

	test := readCSV(t, dataset.CSV{}.Like(got), "sea,x,note,video,sky,w\n1,8,new,4,0,3\n")
	assert.Equal(t, marginal.Dataset{
		X:       marginal.Dense{Data: []float32{8}, Dim: 1},
		Y:       marginal.Tags{Labels: marginal.NewLabels("sky", "sea"), Marks: []marginal.Mark{0, 1}},
		Weights: []float64{3},
		Groups:  []int64{4},
	}, test.Dataset)
}

func TestCSVLabels(t *testing.T) {
	format := dataset.CSV{Classes: dataset.At(0), Header: dataset.NoHeader}
	for cell, want := range map[string]marginal.Label{
		"7": marginal.NewLabel(7), "+7": marginal.NewLabel(7), "-7.0": marginal.NewLabel(-7), "7.000000000000000000e+00": marginal.NewLabel(7),
		"007": marginal.NewLabel("007"), "7e1": marginal.NewLabel("7e1"), "'7": marginal.NewLabel("7"), "'tis": marginal.NewLabel("'tis"),
	} {
		assert.Equal(t, []marginal.Label{want}, marginal.LabelsOf(readCSV(t, format, cell+",1,\n").Y), cell)
	}
	format.Labels = marginal.NewLabels("NA", "7")
	assert.Equal(t, marginal.Classes{Labels: format.Labels, Index: []int{1, 0}}, readCSV(t, format, "7,1\nNA,2\n").Y)
}

func TestCSVColumnsNeverShift(t *testing.T) {
	format := dataset.CSV{Classes: dataset.Last(1)}
	train := readCSV(t, format, "a,b,y\n1,2,cat\n3,4,dog\n")
	test := readCSV(t, format.Like(train), "y,b,a\ndog,20,10\nant,40,30\n")
	assert.Equal(t, marginal.Dense{Data: []float32{10, 20, 30, 40}, Dim: 2}, test.X)
	assert.Equal(t, marginal.Classes{Labels: marginal.NewLabels("cat", "dog", "ant"), Index: []int{1, 2}}, test.Y)

	_, err := format.Like(train).Read(strings.NewReader("a,c,y\n1,2,cat\n"))
	require.ErrorContains(t, err, `no column is named "b"`)

	format.Header = dataset.NoHeader
	_, err = format.Like(readCSV(t, format, "1,2,cat\n")).Read(strings.NewReader("1,cat\n"))
	require.ErrorIs(t, err, marginal.ErrShape)
}

func TestCSVNamesTheAmbiguity(t *testing.T) {
	first, tags := dataset.CSV{Classes: dataset.At(0)}, dataset.CSV{Tags: dataset.Last(1)}
	for _, c := range []struct {
		format        dataset.CSV
		text, message string
	}{
		{first, "cat,1.5\ndog,2\n", "line 1: .*NoHeader or WithHeader"},
		{first, "y;a\n1;1,234\n", "line 2: .*set Decimal"},
		{first, "y;a\n1;1.234\n", "line 2: .*set Decimal"},
		{first, "y;a\n1;1.234\n1;0,5\n", "line 3: .*line 2 a point"},
		{first, "y\ta\n1\t0.5\n1\t1,234\n", "line 3: .*line 2 a point"},
		{first, "y,a\n1,2,5\n", "line 2: .*has no name"},
		{first, "y,a\n1,2\n1\n", "line 3: .*1 fields"},
		{first, "made,today\ny,a,b\n1,2,3\n", "line 2: .*set Skip"},
		{first, "y,a\nNA,1\n", "line 2: .*name or a missing value"},
		{dataset.CSV{Classes: dataset.Last(1)}, "a,y\n1,#REF!\n", "line 2: .*name or a missing value"},
		{first, "y,a\n1,1\nl,1\n2,1\n", "line 3: .*not an integer"},
		{first, "y,a\ncaf\xe9,1\n", "line 2: .*UTF-8"},
		{first, "y,a\n\u00e9,1\ne\u0301,1\n", "line 3: .*look the same"},
		{first, "y,a\n\"cat,1\ndog,2\n", "line 2: .*never closed"},
		{first, "y,a\n\"cat\"s,1\n", "line 2: .*closing quote"},
		{first, "y,a,a\n1,2,3\n", "line 1: .*two columns"},
		{first, "y,a\n", "no rows"},
		{first, "y,a\ncat,1\n#dog,2\n", "line 3: .*comment or a row"},
		{first, "y,a\ncat,1\n# dog,2\n", "line 3: .*comment or a row"},
		{first, "y,time\n1,1700000001\n2,1700000002\n", `line 3: column "time": .*1700000001 and 1700000002`},
		{first, "y,a\n1,2.5\n1,big\n", `line 3: column "a": .*"big" is not a number.*Text or Ignore`},
		{first, "y,a\n1,0\n1,1\n1,l\n", `line 4: column "a": .*"l" is not a number`},
		{first, "y,a\n1,\"1,200.50\"\n1,\"3,400.25\"\n", "line 2: .*plain numbers"},
		{first, "y,a\n1,5%\n1,7%\n", "line 2: .*plain numbers"},
		{first, "y,a\n1,1\n1,inf\n1,inf\n", "line 3: .*plain numbers"},
		{first, "e,x,s\np,b,s\ne,x,y\n", "NoHeader or WithHeader"},
		{first, "cat,a|b\ndog,c|d\n", "set Separator"},
		{first, ",y,a\n0,1,2\n", "line 1: .*has no name"},
		{first, "y,a,b\n#f00,1,2\n#0f0,2,3\n", "line 2: .*comment or a row"},
		{first, "y,a,b\nred,1,2\n#0f0,2\n", "line 3: .*comment or a row"},
		{first, "# y,a\ncat,x\ndog,z\n", "line 1: .*comment or a row"},
		{first, "y,time\n1,1700000001.0\n2,1700000900.0\n2,1700000002.0\n", "line 4: .*1700000001.0 and 1700000002.0"},
		{first, "y,id\n1,900000000000000001\n2,900000000000000002\n", "line 3: .*Ignore or Text"},
		{dataset.CSV{}, "a,b\n1,2\n#DIV/0!,3\n", "line 3: .*not a number"},
		{dataset.CSV{}, "a,b\n1,2\n,\n3,4\n", "line 3: .*KeepEmptyRows"},
		{dataset.CSV{}, "a\n1\n\"\"\n3\n", "line 3: .*KeepEmptyRows"},
		{dataset.CSV{}, ",b\n0.73,2\n0.15,4\n", `line 2: .*Ignore to At\(0\)`},
		{dataset.CSV{}, ",b\n0,2\n2,4\n", `line 3: .*Ignore to At\(0\)`},
		{dataset.CSV{Header: dataset.NoHeader}, "#NV;3\n1;2\n", "line 1: .*comment or a row"},
		{dataset.CSV{Ignore: dataset.Named("id")}, "id,a,b\n4,1,2\n#5,3,1\n", "line 3: .*comment or a row"},
		{dataset.CSV{Values: dataset.At(0)}, "y,a\n,1\n", "line 2: .*missing"},
		{dataset.CSV{Values: dataset.At(0), Text: dataset.At(0)}, "y,a\n1,1\n", "in Text, and is not a feature"},
		{tags, "a,sky\n1,-1\n", "line 2: .*unjudged"},
		{dataset.CSV{Tags: dataset.Last(1), Header: dataset.NoHeader}, "1,1,\n2,0,\n", "add a header"},
		{dataset.CSV{Decimal: '.'}, "a;b\n1,234;1\n", "line 2: .*not the Decimal"},
		{dataset.CSV{Decimal: ','}, "a;b\n1.234;1\n", "line 2: .*not the Decimal"},
		{dataset.CSV{Weights: dataset.At(0)}, "w,a\n-1,1\n", "line 2: .*weight is -1"},
		{dataset.CSV{Values: dataset.At(0), Ignore: dataset.At(0)}, "y,a\n1,1\n", "in Values and again in Ignore"},
		{dataset.CSV{Values: dataset.At(0), Tags: dataset.At(1)}, "", "only one of"},
		{dataset.CSV{Classes: dataset.Last(2)}, "", "Classes has 2 columns"},
	} {
		table, err := c.format.Read(strings.NewReader(c.text))
		require.Error(t, err, "%q", c.text)
		assert.Regexp(t, c.message, err.Error())
		assert.Zero(t, table)
	}
}

func TestCSVSettingsSettleIt(t *testing.T) {
	want := marginal.Dense{Data: []float32{1.234, 5}, Dim: 2}
	for text, format := range map[string]dataset.CSV{
		"a;b\n1,234;5\n": {Decimal: ','},
		"a;b\n1.234;5\n": {Decimal: '.'},
		"0,1\n1.234,5\n": {Header: dataset.WithHeader},
		"1.234 5\n":      {Header: dataset.NoHeader},
		"1,234 5\n":      {Header: dataset.NoHeader, Separator: ' ', Decimal: ','},
	} {
		assert.Equal(t, want, readCSV(t, format, text).X, text)
	}
}

func TestCSVRowsThatStartWithAHash(t *testing.T) {
	first := dataset.At(0)
	for _, c := range []struct {
		format dataset.CSV
		text   string
		labels []string
	}{
		{dataset.CSV{Classes: dataset.Named("#rgb")}, "#rgb,a\nred,1\n# then green\ngreen,2\n", []string{"red", "green"}},
		{dataset.CSV{Classes: dataset.Named("#")}, "#,a\nx,1\nX,2\n", []string{"x", "X"}},
		{dataset.CSV{Classes: first, Header: dataset.WithHeader}, "#,2024\nx,1\ny,2\n", []string{"x", "y"}},
		{dataset.CSV{Classes: first, Comments: dataset.NoComments}, "y,a\n#go,1\nc,2\n", []string{"#go", "c"}},
		{dataset.CSV{Classes: first, Comments: dataset.WithComments}, "#z,z\ny,a\nb,1\n#go,9\nc,2\n", []string{"b", "c"}},
	} {
		want := marginal.Dataset{X: marginal.Dense{Data: []float32{1, 2}, Dim: 1}, Y: marginal.NewClasses(c.labels)}
		assert.Equal(t, want, readCSV(t, c.format, c.text).Dataset, c.text)
	}
}

func TestCSVClassesAreComparedAsWritten(t *testing.T) {
	got := readCSV(t, dataset.CSV{Classes: dataset.At(0)}, "spam,a\nhid,1\nhId,2\nspam,3\nTotal,4\n")
	assert.Equal(t, marginal.NewClasses([]string{"hid", "hId", "spam", "Total"}), got.Y)
}

// shown spells a table out, since NaN does not equal itself.
func shown(x marginal.Input) string { return fmt.Sprintf("%#v", x) }

func TestCSVTextAndMissingValues(t *testing.T) {
	nan := float32(math.NaN())
	want := marginal.Mixed{
		{Name: "status", Text: []string{"<0", "0<=X<200", "", "NA"}},
		{Name: "purpose", Text: []string{"radio/tv", "new, car", "radio/tv", "1,5"}},
		{Name: "amount", Numbers: []float32{1.5, nan, nan, 4}},
		{Name: "doors", Text: []string{"2", "more", "4", "more"}},
		{Name: "zip", Text: []string{"01234", "1234", "7", "7"}},
	}
	const text = "status,purpose,amount,doors,zip,y\n<0,radio/tv,1.5,2,01234,a\n0<=X<200,\"new, car\",,more,1234,b\n,radio/tv,?,4,7,a\nNA,\"1,5\",4,more,7,b\n"
	format := dataset.CSV{Classes: dataset.Last(1), Text: dataset.Named("doors", "zip")}
	for _, form := range savedForms(t, text) {
		assert.Equal(t, shown(want), shown(readCSV(t, format, form).X))
	}

	train := readCSV(t, format, text)
	test := readCSV(t, format.Like(train), "y,zip,doors,amount,purpose,status\nb,8,4,3,9,\n")
	assert.Equal(t, marginal.Mixed{
		{Name: "status", Text: []string{""}}, {Name: "purpose", Text: []string{"9"}}, {Name: "amount", Numbers: []float32{3}},
		{Name: "doors", Text: []string{"4"}}, {Name: "zip", Text: []string{"8"}},
	}, test.X)
	_, err := format.Like(train).Read(strings.NewReader("y,zip,doors,amount,purpose,status\nb,8,4,much,9,\n"))
	require.ErrorContains(t, err, `"much" is not a number`)

	var file strings.Builder
	require.NoError(t, dataset.WriteCSV(&file, dataset.Table{Dataset: train.Dataset}))
	assert.Equal(t, shown(want), shown(readCSV(t, dataset.CSV{Classes: dataset.Last(1)}, file.String()).X))
}

func TestCSVKeepsRowsAndColumnsWithEmptyCells(t *testing.T) {
	nan := float32(math.NaN())
	got := readCSV(t, dataset.CSV{KeepEmptyRows: true}, "a\tb\n1\t2\n\t\n\n3\t4\n")
	assert.Equal(t, shown(marginal.Mixed{{Name: "a", Numbers: []float32{1, nan, 3}}, {Name: "b", Numbers: []float32{2, nan, 4}}}), shown(got.X))
	got = readCSV(t, dataset.CSV{Header: dataset.NoHeader}, "1,\n#N/A,4\n")
	assert.Equal(t, shown(marginal.Mixed{{Numbers: []float32{1, nan}}, {Numbers: []float32{nan, 4}}}), shown(got.X))
	got = readCSV(t, dataset.CSV{Ignore: dataset.At(0)}, ",b\n7,2\n3,4\n")
	assert.Equal(t, marginal.Dense{Data: []float32{2, 4}, Dim: 1}, got.X)
}

func TestCSVRoundsLargeCounts(t *testing.T) {
	got := readCSV(t, dataset.CSV{}, "people\n331002651\n331002651\n83783942\n")
	assert.Equal(t, marginal.Dense{Data: []float32{331002651, 331002651, 83783942}, Dim: 1}, got.X)
}

func TestCSVJudgesRoundingByWhatIsLost(t *testing.T) {
	format := dataset.CSV{Classes: dataset.Last(1)}
	random := rand.New(rand.NewPCG(1, 2))
	longitude := func(int) string { return fmt.Sprintf("%.6f", -122.42+0.025*random.Float64()) }
	for _, text := range []string{
		column(500, longitude),
		column(20_000, longitude),
		column(1000, func(i int) string { return fmt.Sprint(1700000000 + 3600*(i/4)) }),
		column(1000, func(i int) string { return fmt.Sprint(1700000000 + 3600*(i/2) + i/990*(i%2)) }),
		column(8, func(i int) string { return []string{"0.3", "0.30", "3e-1", "0.30000000000000004"}[i%4] }),
	} {
		assert.IsType(t, marginal.Dense{}, readCSV(t, format, text).X)
	}
	for message, text := range map[string]string{
		"keeps 4726 of 10080": column(7*24*60, func(i int) string { return fmt.Sprint(1700000000 + 60*i) }),
		"keeps 3751 of 30000": column(30_000, func(i int) string { return fmt.Sprint(100000000 + i) }),
		"keeps 3 of 100":      column(100, func(i int) string { return fmt.Sprint(min(i, 1) * (1700000000 + i)) }),
		"keeps 1 of 50":       column(100, func(i int) string { return []string{fmt.Sprintf("2460000.%03d", i), "NA"}[i%2] }),
	} {
		_, err := format.Read(strings.NewReader(text))
		require.ErrorIs(t, err, marginal.ErrValue)
		assert.ErrorContains(t, err, message)
	}
}

func TestCSVKeepsAPairOfApostrophes(t *testing.T) {
	got := readCSV(t, dataset.CSV{Classes: dataset.Last(1)}, "'7',y\n'1','1'\n'-2','-1'\n'red','+'\n")
	assert.Equal(t, marginal.Mixed{{Name: "'7'", Text: []string{"'1'", "'-2'", "'red'"}}}, got.X)
	assert.Equal(t, marginal.NewClasses([]string{"'1'", "'-1'", "'+'"}), got.Y)
}

func TestCSVRefusesARepeatedHeader(t *testing.T) {
	for _, format := range []dataset.CSV{
		{}, {Classes: dataset.Named("y")}, {Header: dataset.WithHeader}, {Text: dataset.Named("q", "y")}, {Features: dataset.At(0)},
	} {
		for _, file := range []string{"q,y\n1,no\n2,yes\n", "q,y\nred,no\nblue,yes\n", "\ufeff\"q\",y,\nred,no,\nblue,yes,\n"} {
			_, err := format.Read(strings.NewReader(strings.Repeat(file, 3)))
			require.ErrorContains(t, err, "line 4: malformed file: the row repeats the header", file)
		}
	}
}

func TestCSVLosesNoRowAtTheTop(t *testing.T) {
	last := dataset.Last(1)
	const towns = "town\nParis\nRome\nNew York\nLos Angeles\nSan Jose\n"
	for _, c := range []struct {
		format        dataset.CSV
		text, message string
	}{
		{dataset.CSV{Values: last}, "CCO,-0.77\nCCC,1.94\nCCN,0.13\n", "NoHeader or WithHeader"},
		{dataset.CSV{Classes: last}, "CCO,2\nCCC,1\nCCN,0\n", "NoHeader or WithHeader"},
		{dataset.CSV{Tags: dataset.Last(2)}, "CCO,1,0\nCCC,0,0\n", "NoHeader or WithHeader"},
		{dataset.CSV{Ignore: dataset.At(0)}, "1,CCO\n2,CCC\n", "NoHeader or WithHeader"},
		{dataset.CSV{Classes: last}, "ann,NA,x\nbob,3,y\n", "NoHeader or WithHeader"},
		{dataset.CSV{}, towns, `line 1: .*"town" may be a title.*Skip.*Separator`},
		{dataset.CSV{Header: dataset.WithHeader}, towns, "line 1: .*may be a title"},
		{dataset.CSV{}, "town\nParis\nAustin, TX\nReno, NV\n", "line 1: .*may be a title"},
		{dataset.CSV{Classes: last}, "ann,,\nbob,rome,x\ncarl,oslo,y\n", "line 1: .*may be a title"},
	} {
		_, err := c.format.Read(strings.NewReader(c.text))
		require.Error(t, err, c.text)
		assert.Regexp(t, c.message, err.Error())
	}
	assert.Equal(t, 5, readCSV(t, dataset.CSV{Separator: ','}, towns).Len())
	for text, format := range map[string]dataset.CSV{
		"CCO,-0.77\nCCC,1.94\n":             {Values: last, Header: dataset.NoHeader},
		"Title\nsmiles,y\nCCO,1\nCCC,2\n":   {Values: last},
		"Title\ncolour,y\nred,a\nblue,b\n":  {Classes: dataset.Named("y")},
		"Title\ncolour,y\nred,a\ngreen,b\n": {Classes: last, Skip: 1},
		"size,2024\n1,2\n3,4\n":             {Values: last},
		"smiles,1,4\nCCO,1,0\nCCC,0,0\n":    {Tags: dataset.Last(2)},
	} {
		assert.Equal(t, 2, readCSV(t, format, text).Len(), text)
	}
}

// column returns a file of one column, x, beside a class.
func column(rows int, cell func(i int) string) string {
	text := []byte("x\ty\n")
	for i := range rows {
		text = fmt.Appendf(text, "%s\tc%d\n", cell(i), i%2)
	}
	return string(text)
}

func TestCSVNumbersNeverTurnIntoText(t *testing.T) {
	var files []string
	for _, form := range []string{
		"R$ %.2f", "%.2f EUR", "EUR%.2f", "%.2f kg", "%.0fkg", "%.0f m2", "'%.2f", "<%.1f", "$ (%.2f)", "%.2fD+00", "np.float64(%.2f)",
	} {
		for _, c := range [][2]int{{3, 3}, {500, 500}, {500, 50}} { // rows, and different values
			files = append(files, column(c[0], func(i int) string { return fmt.Sprintf(form, 1.37*float64(i%c[1])) }))
		}
	}
	for _, word := range []string{"#DIV/0!", "-", ".", "None", `\N`} {
		for _, rows := range []int{5, 100} {
			files = append(files, column(rows, func(i int) string { return []string{"1", "2", word, "3", word}[i%5] }))
		}
	}
	for _, text := range files {
		format := dataset.CSV{Classes: dataset.Last(1)}
		_, err := format.Read(strings.NewReader(text))
		require.ErrorContains(t, err, "list the column in Text", "%.60q", text)

		format.Text = dataset.Named("x")
		want := readCSV(t, format, text)
		var file strings.Builder
		require.NoError(t, dataset.WriteCSV(&file, want))
		assert.Equal(t, want, readCSV(t, dataset.CSV{}.Like(want), file.String()))
	}
}

func TestCSVCodesAreCategories(t *testing.T) {
	var files []string
	for _, form := range []string{"C%d", "ID-%04d", "img_%d.png", "'%05d", "%d-%[1]d9", "2024-01-%02d"} {
		files = append(files, column(200, func(i int) string { return fmt.Sprintf(form, i) }))
	}
	for _, cells := range [][]string{{"A1", "B2", "A2"}, {"1st", "2nd", "3rd"}, {"<0", "0<=X<200", ">=200"}} {
		files = append(files, column(3, func(i int) string { return cells[i] }))
	}
	for _, scale := range [][]string{{"2", "4", "more"}, {"2", "3", "4", "5more"}, {"0", "1", "2", "3+", ""}} {
		files = append(files, column(40, func(i int) string { return scale[i%len(scale)] }))
	}
	for _, form := range []string{"Type %d", "%d months"} {
		files = append(files, column(40, func(i int) string { return fmt.Sprintf(form, i%12) }))
	}
	for _, text := range files {
		assert.NotEmpty(t, readCSV(t, dataset.CSV{Classes: dataset.Last(1)}, text).X.(marginal.Mixed)[0].Text)
	}
}

func TestCSVRoundTrip(t *testing.T) {
	target := dataset.Named("target")
	for i, format := range []dataset.CSV{{}, {Classes: target, Groups: dataset.Named("group")}, {Tags: dataset.Last(7)}, {Values: target}} {
		want := hardDatasets()[i]
		if y, ok := want.Y.(marginal.Tags); ok {
			y.Row(0)[6] = marginal.Unjudged
		}
		want.Weights, format.Weights = slices.Repeat([]float64{1.0 / 3}, want.Len()), dataset.Named("weight")
		var file strings.Builder
		require.NoError(t, dataset.WriteCSV(&file, dataset.Table{Dataset: want}))
		assert.Equal(t, want, readCSV(t, format, file.String()).Dataset)
	}
}

var awkwardText = []string{
	"=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", "''", "'tis", "7", "007", "1,5", "NA", "true",
	"a;=1", `say "hi"`, "two\nlines", " padded ", "Unnamed: 0", "sep=;", "\ufeffmark", "#REF!", "# note", "猫",
	"'1'", "1'", "''1'", "'''1'", "'-1'", "-1'", "=A1&'b'", "'1''", "'",
}

func TestCSVTextStaysText(t *testing.T) {
	n := len(awkwardText)
	want := dataset.Table{FeatureNames: awkwardText, TargetName: "=y", Dataset: marginal.Dataset{X: counting(n, n), Y: marginal.NewClasses(awkwardText)}}
	var file strings.Builder
	require.NoError(t, dataset.WriteCSV(&file, want))
	assert.Equal(t, want, readCSV(t, dataset.CSV{Classes: dataset.Last(1)}, file.String()))

	rows, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
	require.NoError(t, err)
	for _, cell := range slices.Concat(rows...) {
		assert.NotRegexp(t, `^(\t|\s*[-=+@])`, cell)
	}
}

func BenchmarkCSVRead(b *testing.B) {
	x := counting(5000, 100)
	for i := range x.Data {
		x.Data[i] = float32(i*7919%1000003) / 1e6
	}
	var file strings.Builder
	require.NoError(b, dataset.WriteCSV(&file, dataset.Table{Dataset: marginal.Dataset{X: x}}))
	b.SetBytes(int64(file.Len()))
	b.ReportAllocs()
	for b.Loop() {
		_, err := dataset.CSV{}.Read(strings.NewReader(file.String()))
		require.NoError(b, err)
	}
}

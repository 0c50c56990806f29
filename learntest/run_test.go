package learntest

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/race"
)

func pause() { time.Sleep(2 * time.Millisecond) }

func everything() Config {
	return Config{
		Classes: true, Tags: true, Values: true, Dense: true, Sparse: true, Weights: true, Storable: true,
		Variants: []marginal.Trainer{centroid{shift: 1}},
	}
}

func TestSoundLearnerPasses(t *testing.T) {
	for name, change := range map[string]func(*Config){
		"rows":      func(*Config) {},
		"resamples": func(c *Config) { c.Resamples, c.Joint = true, true },
		"graphs":    func(c *Config) { c.Input = func(x marginal.Dense) marginal.Input { return chains{x} } },
		"views":     func(c *Config) { c.Input = func(x marginal.Dense) marginal.Input { return marginal.Views{{X: x}} } },
	} {
		t.Run(name, func(t *testing.T) {
			config := everything()
			change(&config)
			Run(t, centroid{}, config)
		})
	}
}

func runCheck(t *testing.T, name string, trainer marginal.Trainer, config Config) error {
	t.Helper()
	problems, err := config.problems(trainer)
	require.NoError(t, err)
	return checks[slices.IndexFunc(checks, func(c check) bool { return c.name == name })].run(t.Context(), problems)
}

func TestEachCheckCatchesItsFaults(t *testing.T) {
	faults := []struct{ fault, check, message string }{
		{"learns nothing", "learns", "accuracy is"},
		{"learns nothing", "learns", "R² is"},
		{"leaks a goroutine", "learns", "a goroutine is left behind"},
		{"trains on NaN", "bad-training", "Train with a feature of NaN"},
		{"panics", "bad-training", "Train with a nil input: panic"},
		{"needs no negatives", "bad-training", "tags that have no negative row"},
		{"takes any width", "bad-rows", "too many features"},
		{"gives no sentinel", "unsupported", "undeclared foreign rows"},
		{"writes to its rows", "ownership", "Train changed its data"},
		{"keeps its rows", "ownership", "after the training data were overwritten"},
		{"keeps its labels", "ownership", "listed twice"},
		{"reuses its result", "ownership", "after the next call"},
		{"gives its labels away", "ownership", "listed twice"},
		{"is random", "repeatable", "4 workers against 1"},
		{"depends on the batch", "single-rows", "a row alone"},
		{"refuses no rows", "single-rows", "too little data"},
		{"shares scratch space", "concurrent", "concurrent prediction"},
		{"sorts labels", "labels", "the labels are"},
		{"makes labels strings", "labels", "the labels are"},
		{"favours early rows", "row-order", "rows reversed"},
		{"drops an absent class", "absent-class", "the labels are"},
		{"takes unjudged for negative", "unjudged", "marked 0"},
		{"takes unjudged for positive", "unjudged", "marked 1"},
		{"ignores weights", "weights", "wrong targets of weight 0"},
		{"caps weights", "weights", "weights against copies"},
		{"misreads sparse rows", "sparse", "sparse training and test rows"},
		{"gives no sentinel", "wide", "Train with a huge Dim"},
		{"decides against its scores", "decisions", "not the best of the scores"},
		{"decides against its scores", "decisions", "decisions on a tag do not rank"},
		{"reverses probabilities", "decisions", "probabilities in a row do not rank"},
		{"reverses probabilities", "decisions", "probabilities of a tag do not rank"},
		{"does not normalise", "decisions", "sum to"},
		{"trains on", "cancellation", "Train cancelled: the error is <nil>"},
		{"predicts on", "cancellation", "Predict cancelled: the error is <nil>"},
		{"stops halfway", "cancellation", "midway without an error"},
		{"saves float32", "storage", "the loaded model"},
		{"cannot be saved", "storage", "Save"},
		{"allocates", "row-scorer", "AppendScores allocates"},
		{"overwrites dst", "row-scorer", "AppendScores against Predict"},
		{"stays at the start", "warm-start", "TrainFrom against Train"},
		{"changes the start", "warm-start", "the starting model"},
		{"shares one setting", "sharing", "against the job alone"},
		{"forgets a job", "sharing", "job 1 was reported 0 times"},
		{"peeks", "sharing", "with other held-out targets"},
	}
	shown := map[string]bool{}
	for _, f := range faults {
		shown[f.check] = true
		t.Run(f.fault, func(t *testing.T) {
			if f.fault == "allocates" && race.Enabled {
				t.Skip("allocations are not checked under the race detector")
			}
			err := runCheck(t, f.check, centroid{fault: f.fault, stop: t.Context().Done()}, everything())
			require.ErrorContains(t, err, f.message)
		})
	}
	for _, c := range checks {
		assert.True(t, shown[c.name], "no fault shows that %s can fail", c.name)
	}
}

func TestWhatIsNotDeclaredMustBeRefused(t *testing.T) {
	for message, change := range map[string]func(*Config){
		"undeclared tags":        func(c *Config) { c.Tags = false },
		"undeclared sparse rows": func(c *Config) { c.Sparse = false },
		"undeclared weights":     func(c *Config) { c.Weights = false },
	} {
		config := everything()
		change(&config)
		require.ErrorContains(t, runCheck(t, "unsupported", centroid{}, config), message)
	}
}

func TestDeclarationsRelaxTheirChecks(t *testing.T) {
	for _, c := range []struct {
		fault, check string
		declare      func(*Config)
	}{
		{"favours early rows", "row-order", func(c *Config) { c.Resamples = true }},
		{"depends on the batch", "single-rows", func(c *Config) { c.Tolerance = 0.02 }},
		{"decides against its scores", "decisions", func(c *Config) { c.Joint = true }},
		{"cannot be saved", "storage", func(c *Config) { c.Storable = false }},
	} {
		config := everything()
		c.declare(&config)
		require.NoError(t, runCheck(t, c.check, centroid{fault: c.fault}, config))
	}
}

func TestConfigMustDeclareSomething(t *testing.T) {
	require.ErrorIs(t, Check(t.Context(), centroid{}, Config{Classes: true}), marginal.ErrSetting)
	require.ErrorIs(t, Check(t.Context(), centroid{}, Config{Dense: true}), marginal.ErrSetting)
	require.ErrorIs(t, Check(t.Context(), nil, everything()), marginal.ErrSetting)
}

package trial

// Tuning places a trial in a run of 'gcfarm tune'.
type Tuning struct {
	ID string `json:"id"`
	// Step counts the tuning's rounds on the trial's hardware class, from 1.
	Step int `json:"step"`
	// Phase is "probe", "race", "simplify" or "prove".
	Phase string `json:"phase"`
	Goal  Goal   `json:"goal"`
}

// Goal is what a tuning was asked for, in the words of its flags.
type Goal struct {
	Require  []string `json:"require,omitempty"`
	Minimize []string `json:"minimize"`
	Prices   []string `json:"prices,omitempty"`
}

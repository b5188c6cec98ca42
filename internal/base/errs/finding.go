package errs

// A Finding is an error that names its likely cause and the remedy. The doctor prints the two apart.
type Finding struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

func (f Finding) Error() string { return f.Cause + "; " + f.Fix }

// Package shell writes words that a user can paste into a POSIX shell.
package shell

import "strings"

// Quote returns text as one word, which the shell leaves as it is.
func Quote(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"
	// zsh expands a word that starts with an equals sign.
	if word == "" || strings.Trim(word, safe) != "" || word[0] == '=' {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

// Join returns the words as one command line.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Package examples holds the tests of the example files that must run to be checked.
package examples

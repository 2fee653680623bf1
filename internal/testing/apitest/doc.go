// Package apitest guards the promise that the exported Go API only grows. Its
// test compares that API with testdata/api.txt.
package apitest

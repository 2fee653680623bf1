// Package apitest guards the exported API and the rules between the packages. It
// holds only tests.
package apitest

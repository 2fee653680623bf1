// Package ginmode keeps gin from panicking, as it is initialised, on a GIN_MODE that
// it does not know, such as "production". Go initialises packages in the order of
// their paths as soon as their imports allow. This one needs only os, and so comes
// before net/http, which gin must wait for.
package ginmode

import "os"

func init() {
	if mode := os.Getenv("GIN_MODE"); mode != "debug" && mode != "release" && mode != "test" {
		_ = os.Unsetenv("GIN_MODE") // fails only for a malformed name
	}
}

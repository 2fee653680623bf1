package catalog

// Builtin returns what this executable can run without a programs file.
func Builtin() Catalog {
	return Catalog{}
}

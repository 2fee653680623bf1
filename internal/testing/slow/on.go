//go:build slow

package slow

// Asked says that the tag is set.
const Asked = true

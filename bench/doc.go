// Package bench measures shale beside its peers. It is the only module that
// may use a vendor's library, and the only one with Python; see README.md.
package bench

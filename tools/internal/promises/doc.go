// Package promises has only tests. They hold the libraries to the API that is
// recorded in each one's api.txt, and the docs to that API.
package promises

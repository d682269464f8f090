//go:build !race

package hosted_test

const raceDetector = false

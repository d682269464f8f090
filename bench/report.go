package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A series has one figure for each round.
type series []float64

func (s series) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	at := q * float64(len(s)-1)
	low, high := sorted[int(at)], sorted[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

func (s series) median() float64 { return s.quantile(0.5) }

func (s series) with(other series, combine func(a, b float64) float64) series {
	combined := make(series, len(s))
	for i := range s {
		combined[i] = combine(s[i], other[i])
	}
	return combined
}

func (s series) over(other series) series {
	return s.with(other, func(a, b float64) float64 { return a / b })
}

func (s series) less(other series) series {
	return s.with(other, func(a, b float64) float64 { return a - b })
}

func (s series) times(factor float64) series {
	return s.with(s, func(a, _ float64) float64 { return a * factor })
}

func (s series) String() string {
	return fmt.Sprintf("%s [%s–%s]", figure(s.median()), figure(slices.Min(s)), figure(slices.Max(s)))
}

// figure writes three digits, or all of a larger number's whole part.
func figure(x float64) string {
	if math.Abs(x) >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func (b *bench) say(format string, args ...any) { fmt.Fprintf(b.out, format+"\n\n", args...) }

// A sheet is a table, printed a row at a time. One with no rows prints nothing.
type sheet struct {
	b    *bench
	head string
	rows int
}

func (b *bench) sheet(title, note string, columns ...string) *sheet {
	return &sheet{b: b, head: fmt.Sprintf("## %s\n\n%s\n\n| %s |\n|---|%s\n",
		title, note, strings.Join(columns, " | "), strings.Repeat("--:|", len(columns)-1))}
}

func (s *sheet) row(cells ...any) {
	if s.rows++; s.rows == 1 {
		fmt.Fprint(s.b.out, s.head)
	}
	for _, cell := range cells {
		if x, ok := cell.(float64); ok {
			cell = figure(x)
		}
		fmt.Fprint(s.b.out, "| ", cell, " ")
	}
	fmt.Fprintln(s.b.out, "|")
}

func (s *sheet) end() {
	if s.rows > 0 {
		fmt.Fprintln(s.b.out)
	}
}

func (b *bench) atLeast(got, target float64) string { return b.verdict(got >= target, "≥", target) }
func (b *bench) atMost(got, target float64) string  { return b.verdict(got <= target, "≤", target) }

func (b *bench) verdict(met bool, sign string, target float64) string {
	if met {
		b.met++
		return fmt.Sprint(sign, " ", figure(target), " met")
	}
	b.missed++
	return fmt.Sprint(sign, " ", figure(target), " **MISSED**")
}

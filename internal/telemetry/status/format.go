package status

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// none stands for a figure that has nothing to go by.
const none = "–"

func whole(n int) string { return humanize.Comma(int64(n)) }

// counted returns a number with its noun, as in "1,200 calls".
func counted(n int, noun string) string { return whole(n) + " " + english.PluralWord(n, noun, "") }

func moment(t time.Time) string { return t.UTC().Format(time.DateTime) }

// compact returns a number in at most three digits, as in "−1.25M".
func compact(value float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", math.Round(value)), 64) // first, so that 999,900 becomes 1M
	scaled, prefix := humanize.ComputeSI(rounded)
	return minus(fmt.Sprintf("%.3g%s", scaled, prefix))
}

// share returns a percentage. It rounds towards zero, so 100% means all.
func share(part, of float64) string {
	if of == 0 {
		return none
	}
	return minus(humanize.FtoaWithDigits(float64(int64(1000*part/of))/10, 1)) + "%"
}

func minus(number string) string { return strings.Replace(number, "-", "−", 1) }

// span names a duration in its largest unit, as in "minute" or "2 hours".
func span(d time.Duration) string {
	n, unit := d/time.Second, "second"
	switch {
	case d >= 24*time.Hour:
		n, unit = d/(24*time.Hour), "day"
	case d >= time.Hour:
		n, unit = d/time.Hour, "hour"
	case d >= time.Minute:
		n, unit = d/time.Minute, "minute"
	}
	if n == 1 {
		return unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

// visible spells out the characters of a name that would hide or reorder text.
func visible(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(name)
	}
	return strings.ToValidUTF8(name, "\uFFFD")
}

package rewrite

import (
	"math"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// markedLevels is how deep into a call's arguments its mark looks. Each level reads them once more.
const markedLevels = 8

// MarkCalls tells the calls of a turn from other calls without their ids. The mark stays the
// same however a client spells, spaces or orders the members of the arguments when it
// sends them back. It is zero for no calls.
func MarkCalls(calls []Call) (mark uint64) {
	for _, call := range calls {
		mark = xxh3.HashStringSeed(call.Name, mark+markValue(gjson.Parse(call.Arguments), markedLevels))
	}
	return mark
}

// markValue returns zero for null and for an empty object, which clients add and drop.
func markValue(value gjson.Result, levels int) (mark uint64) {
	switch {
	case value.Type == gjson.Number:
		return math.Float64bits(value.Num) + 1
	case value.Type == gjson.Null:
		return 0
	case value.Type != gjson.JSON:
		return xxh3.HashString(value.String())
	case levels == 0:
		return 0
	}
	for key, member := range value.ForEach {
		switch next := markValue(member, levels-1); {
		case value.IsArray():
			mark = xxh3.HashStringSeed("", mark) + next
		case next != 0:
			mark += xxh3.HashStringSeed(key.Str, next)
		}
	}
	return mark
}

package numeral

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	chineseDigits = byValue(0, "零〇", "一壹幺", "二两兩俩贰貳", "三叁仨", "四肆", "五伍", "六陆陸", "七柒", "八捌", "九玖")
	// chineseUnits gives the power of ten that a character multiplies by.
	chineseUnits = byValue(1, "十拾", "百佰", "千仟", "万萬", "", "", "", "亿億")

	// measure matches a word that says what a number before it counts.
	measure = regexp.MustCompile(`^(?:小时|小時|分钟|分鐘|星期|礼拜|公[斤里分顷]|千[克米]|[厘毫][米升克]|平[方米]|[` +
		`个個位名人口只张張份件条條本台部辆輛间間套双雙对對杯瓶碗盒包箱袋支根把颗粒片篇首封笔筆单單项項种種家场場节節期批组組页頁行` +
		`次遍趟倍折成级級星层層楼樓号號室站岁歲年月日天周週晚夜秒点點元圆圓块塊毛角分斤克吨噸米升度])`)
	// ordinal matches what makes a number of the character after it.
	ordinal = regexp.MustCompile(`(?:第|周|週|星期|礼拜|零下|分之)$`)

	// lookalikes are the names and idioms in which a numeral and its neighbours would pass for a number.
	lookalikes = strings.Fields(`张三 張三 李四 王五 赵六 万一 萬一 唯一 统一 統一 同一 每一 这一 這一 那一 哪一 另一 之一 上一 下一
		一度 一块儿 一块去 一点点 一点儿 一点也 一点都 一行人 一口气 一把手 一成不变 一日千里 一本正经 一分为二 十分 十万火急
		七七八八 三三两两 三六九等 双十一 双十二 五台山 七台河 三只松鼠 三星手机 四平 两口子 零件 零部件 八成是`)
)

// byValue maps each character of the first group to first, and so on upwards.
func byValue(first int, groups ...string) map[rune]int {
	values := map[rune]int{}
	for i, group := range groups {
		for _, r := range group {
			values[r] = first + i
		}
	}
	return values
}

// isChinese reports whether a number in Chinese can start with r.
func isChinese(r rune) bool {
	if r < '〇' {
		return false
	}
	_, isDigit := chineseDigits[r]
	return isDigit || chineseUnits[r] > 0 || r == '半'
}

// part is a Chinese digit or a number in digits, or else a unit.
type part struct {
	literal string
	unit    int
}

// readParts returns the numerals that follow one another from start, and their end.
// Digits mix only with units, as in 1万2.
func readParts(text string, start int) (parts []part, end int) {
	const maxParts = 32
	inDigits := false
	for end = start; len(parts) < maxParts; {
		r, size := utf8.DecodeRuneInString(text[end:])
		digit, isChineseDigit := chineseDigits[r]
		afterUnit := len(parts) == 0 || parts[len(parts)-1].unit > 0
		switch {
		case chineseUnits[r] > 0:
			parts, inDigits = append(parts, part{unit: chineseUnits[r]}), false
		case isChineseDigit && !inDigits:
			parts = append(parts, part{literal: strconv.Itoa(digit)})
		case isDigit(r) && afterUnit:
			match := decimal.FindString(text[end:])
			parts, size, inDigits = append(parts, part{literal: strings.ReplaceAll(match, ",", "")}), len(match), true
		case r == ' ' && inDigits && chineseUnits[firstRune(text[end+1:])] > 0:
		default:
			return parts, end
		}
		end += size
	}
	return parts, end
}

func hasUnit(parts []part) bool {
	return slices.ContainsFunc(parts, func(p part) bool { return p.unit > 0 })
}

// readChinese reads what is at start and returns its end, whether or not it is a
// number. It returns start for digits that stand by themselves.
func readChinese(text string, start int, found func(Number)) (end int) {
	before := text[:start]
	if rest, ok := strings.CutPrefix(text[start:], "半"); ok {
		if measure.MatchString(strings.TrimPrefix(rest, "个")) {
			found(Number{start, len(text) - len(rest), "0.5"})
		}
		return len(text) - len(rest)
	}
	parts, end := readParts(text, start)
	inDigits := isDigit(rune(text[start]))
	fraction, length := readFraction(text[end:])
	report := func(literal string) { found(Number{start, end, literal}) }

	whole, ok := valueOf(parts)
	switch {
	case inDigits && len(parts) == 1:
		if length == 0 {
			if isTenths(text[end:]) && len(whole) == 1 {
				report("0." + whole)
			}
			return start
		}
	case inDigits && !ok:
		return start
	case !ok || !inDigits && !statesNumber(before, text[start:end], text[end:], parts, length > 0):
		return end
	}
	if length > 0 && !strings.Contains(whole, ".") {
		end += length
		report(whole + "." + fraction)
		return end
	}
	report(whole)
	// 三百一晚 may be 310 nights, but is more often 300 for one.
	if rest, endsInOne := strings.CutSuffix(text[start:end], "一"); endsInOne && chineseUnits[lastRune(rest)] > 1 && (inDigits || measure.MatchString(text[end:])) {
		parts = parts[:len(parts)-1]
		whole, _ = valueOf(parts)
		report(whole)
	}
	switch {
	case inDigits && len(parts) > 1 && !slices.ContainsFunc(parts[1:], func(p part) bool { return p.unit == 0 }):
		report(parts[0].literal) // The parameter for 3万 may count in units of 万.
	case len(parts) == 2 && !hasUnit(parts):
		report(parts[0].literal) // 三四天 is three or four days.
		report(parts[1].literal)
	case len(whole) == 1 && isTenths(text[end:]):
		report("0." + whole)
	}
	return end
}

func isTenths(after string) bool { return strings.ContainsRune("毛角", firstRune(after)) }

// statesNumber reports whether a run of Chinese numerals is meant as a number. One
// of a character or two is so common in names and idioms that its neighbours have to say so.
func statesNumber(before, run, after string, parts []part, hasFraction bool) bool {
	next, previous := firstRune(after), lastRune(before)
	switch {
	case ordinal.MatchString(before[max(len(before)-len("星期"), 0):]) && next != '下':
		return true
	case isLookalike(before, run, after):
		return false
	case len(parts) > 2 || len(parts) == 2 && hasUnit(parts):
		return true
	case utf8.RuneCountInString(run) == 1 && strings.ContainsAny(run, "壹贰貳叁肆伍陆陸柒捌玖拾幺"):
		return strings.ContainsRune("元圆圓", next)
	case run == "一" && !hasFraction && (next == '点' || next == '點'):
		return strings.ContainsRune("午晨上", previous) || strings.ContainsRune("钟鐘半整", firstRune(after[len("点"):])) // Otherwise it is "a little".
	case hasFraction || run == "俩" || run == "仨" || measure.MatchString(strings.TrimPrefix(after, " ")):
		return true
	}
	// It may be a whole answer, or the end of one such as 改成三.
	return !unicode.IsLetter(next) && (!unicode.Is(unicode.Han, previous) || strings.ContainsRune("是为為成到选選要填共负負点", previous))
}

// isLookalike reports whether a run lies wholly within one of the lookalikes.
func isLookalike(before, run, after string) bool {
	if run == "十" && (strings.HasPrefix(after, "分钟") || strings.HasPrefix(after, "分鐘") || lastRune(before) == '点') {
		return false
	}
	return slices.ContainsFunc(lookalikes, func(word string) bool {
		head, tail, ok := strings.Cut(word, run)
		return ok && strings.HasSuffix(before, head) && strings.HasPrefix(after, tail)
	})
}

// valueOf returns the literal of digits in a row, as in 二〇二七, or of a number with
// units. It reports false for what is neither, such as 千万 and 一五一十.
func valueOf(parts []part) (literal string, ok bool) {
	const maxLiteral = 32
	if !hasUnit(parts) {
		for _, p := range parts {
			literal += p.literal
		}
		return literal, true
	}
	if parts[0].unit > 1 {
		return "", false
	}
	// total sums the groups that 万 or 亿 has closed. place is the unit just before pending.
	total, group, pending := new(big.Rat), new(big.Rat), new(big.Rat)
	place := 0
	for _, p := range parts {
		unit := new(big.Rat).SetInt64(power(p.unit))
		switch {
		case p.unit == 0:
			if pending.Sign() != 0 || len(p.literal) > maxLiteral {
				return "", false
			}
			if pending.SetString(p.literal); pending.Sign() == 0 || len(p.literal) > 1 {
				place = 0
			}
			continue
		case p.unit < 4:
			if pending.Sign() == 0 {
				pending.SetInt64(1)
			}
			group.Add(group, pending.Mul(pending, unit))
		case total.Cmp(unit) < 0:
			total.Mul(total.Add(total, group.Add(group, pending)), unit)
			group.SetInt64(0)
		default:
			total.Add(total, group.Mul(group.Add(group, pending), unit))
			group.SetInt64(0)
		}
		pending.SetInt64(0)
		place = p.unit
	}
	// A last digit without a unit stands in the next place, so 一万五 is 15,000.
	pending.Mul(pending, new(big.Rat).SetInt64(power(place-1)))
	total.Add(total, group.Add(group, pending))
	decimals, _ := total.FloatPrec()
	return total.FloatString(decimals), true
}

// fractionWords matches what follows the whole part in 三点一四, 一米八, 三块五毛二 and 两个半.
var fractionWords = regexp.MustCompile(`^(?:[点點](\d|[零一二三四五六七八九]{1,8})|米([\d零一二三四五六七八九]{1,2})|` +
	`[块塊元]([\d零一二两三四五六七八九]{1,2})(?:[毛角]([\d一二三四五六七八九])?分?)?|[个個天年岁歲斤米]半)`)

// readFraction returns the decimals that a text starts with, and their length in it.
func readFraction(text string) (decimals string, length int) {
	if firstRune(text) < '〇' {
		return "", 0
	}
	match := fractionWords.FindStringSubmatch(text)
	if match == nil {
		return "", 0
	}
	rest := text[len(match[0]):]
	for _, r := range strings.Join(match[1:], "") {
		if digit, ok := chineseDigits[r]; ok {
			r = '0' + rune(digit)
		}
		decimals += string(r)
	}
	switch next := firstRune(rest); {
	case decimals == "":
		return "5", len(match[0])
	case isDigit(next) || chineseUnits[next] > 0 || next == '刻' || match[2]+match[3] != "" && measure.MatchString(rest):
		return "", 0 // These digits start another number, as in 八点五十 and 三块一斤.
	}
	return decimals, len(match[0])
}

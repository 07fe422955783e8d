package ledger

import "cmp"

// TokenFit learns from prompts of text how many tokens a byte takes.
type TokenFit struct {
	// Ratio is the tokens per byte over the whole of the latest prompts.
	Ratio float64

	// The rest is a least-squares fit of a prompt's tokens to the bytes of its
	// tools and of its history. The arrays are indexed by tools, history and tokens.
	Weight     float64
	Mean       [3]float64
	Covariance [3][3]float64
}

func (f *TokenFit) observe(toolBytes, historyBytes, tokens int) {
	ratio := float64(tokens) / float64(max(toolBytes+historyBytes, 1))
	ratio = min(max(ratio, minTokensPerByte), maxTokensPerByte)
	if f.Weight > 0 {
		ratio = ratioMemory*f.Ratio + (1-ratioMemory)*ratio
	}
	f.Ratio = ratio

	f.Weight = min(f.Weight+1, fitMemory)
	share := 1 / f.Weight
	var deviation [3]float64
	for i, value := range [3]int{toolBytes, historyBytes, tokens} {
		deviation[i] = float64(value) - f.Mean[i]
		f.Mean[i] += share * deviation[i]
	}
	for i := range deviation {
		for j := range deviation {
			f.Covariance[i][j] = (1 - share) * (f.Covariance[i][j] + share*deviation[i]*deviation[j])
		}
	}
}

func (f *TokenFit) perByte() float64 { return cmp.Or(f.Ratio, defaultTokensPerByte) }

// perToolByte returns the tokens of one more byte of tool definitions. perByte
// would mislead: it includes the provider's own preamble, and providers render
// tools otherwise than messages. The result departs from it only as far as the
// tools have varied, and by a factor of two at most.
func (f *TokenFit) perToolByte() float64 {
	mean, c := f.perByte(), &f.Covariance
	noise := fitNoise * (f.Mean[0] + f.Mean[1])
	ridge := noise*noise + 1
	tools, history, both := c[0][0]+ridge, c[1][1]+ridge, c[0][1]
	slope := (history*(c[0][2]+ridge*mean) - both*(c[1][2]+ridge*mean)) / (tools*history - both*both)
	return min(max(slope, mean/2), 2*mean)
}

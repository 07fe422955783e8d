package plan

// fit learns from prompts of text how many tokens a byte takes.
type fit struct {
	perByte float64 // over the whole of the latest prompts

	// A least-squares fit of a prompt's tokens to the bytes of its tools and of
	// its history, in which old prompts fade.
	weight     float64
	mean       [3]float64 // of tools, history and tokens
	covariance [3][3]float64
}

func (f *fit) observe(tools, history, tokens int) {
	ratio := min(max(float64(tokens)/float64(max(tools+history, 1)), 0.001), 2)
	if f.weight > 0 {
		ratio = 0.8*f.perByte + 0.2*ratio
	}
	f.perByte = ratio

	const memory = 50 // prompts
	f.weight = min(f.weight+1, memory)
	share := 1 / f.weight
	var deviation [3]float64
	for i, value := range [3]int{tools, history, tokens} {
		deviation[i] = float64(value) - f.mean[i]
		f.mean[i] += share * deviation[i]
	}
	for i := range deviation {
		for j := range deviation {
			f.covariance[i][j] = (1 - share) * (f.covariance[i][j] + share*deviation[i]*deviation[j])
		}
	}
}

// perToolByte returns the tokens of one more byte of tool definitions. perByte
// would mislead: it includes the provider's own preamble, and providers render
// tools otherwise than messages. The result departs from it only as far as the
// tools have varied, and by a factor of two at most.
func (f *fit) perToolByte() float64 {
	// Variation below this share of a prompt is lost among differences of wording.
	const noise = 0.03
	floor := noise * (f.mean[0] + f.mean[1])
	ridge, c := floor*floor+1, &f.covariance
	tools, history, both := c[0][0]+ridge, c[1][1]+ridge, c[0][1]
	slope := (history*(c[0][2]+ridge*f.perByte) - both*(c[1][2]+ridge*f.perByte)) / (tools*history - both*both)
	return min(max(slope, f.perByte/2), 2*f.perByte)
}

package routing

// BytesPerToken is about what a token holds of English and JSON. Every estimate
// of tokens starts from it.
const BytesPerToken = 4

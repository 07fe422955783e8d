package routing

// IsCorrection reports whether a user's message tells the model that it was wrong.
func IsCorrection(text string) bool { return isCorrection(text) }

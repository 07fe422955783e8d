package model

// These are the servers that run on any host, and that are known by their replies.
const (
	LlamaCpp = "llama.cpp"
	Ollama   = "Ollama"
	LMStudio = "LM Studio"
	VLLM     = "vLLM"
)

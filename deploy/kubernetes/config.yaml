version: 1
upstream: https://api.openai.com/v1
skills: /skills

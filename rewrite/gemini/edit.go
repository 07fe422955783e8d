package gemini

import (
	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

func (r *codec) WriteRequest(e rewrite.Edit) rewrite.Outgoing {
	body := r.Body.Clone()
	if r.wrapped == nil {
		r.edit(body, e)
	} else {
		name, _ := countedRequest.in(body)
		inner := r.wrapped.Clone()
		r.edit(inner, e)
		body.SetObject(name, inner)
	}
	return r.Outgoing(body)
}

func (r *codec) edit(body *rawjson.Object, e rewrite.Edit) {
	r.writeTools(body, e)
	if name, config := generationConfig.in(body); len(e.Hidden) > 0 && e.Hidden[0].Turn.Round != nil && candidateCount.of(config).Int() > 1 {
		count, _ := candidateCount.in(config)
		body.Set(name, rawjson.Set(config.Raw, count, "1"))
	}
	if e.EditsHistory() {
		body.Update("contents", func(list string) string {
			list = asList(gjson.Parse(list))
			var hidden []string
			for _, turn := range r.HiddenTurns(e.Hidden, nil) {
				hidden = append(hidden, hiddenContents(turn)...)
			}
			return e.WithoutReasoning(rawjson.Extend(list, hidden...), dropReasoning)
		})
	}
	if e.Instruction != "" {
		name, system := systemInstruction.in(body)
		if !system.IsObject() {
			system = gjson.Parse("{}")
		}
		body.Set(name, rawjson.Set(system.Raw, "parts", rawjson.Extend(asList(system.Get("parts")), textPart(e.Instruction))))
	}
	if e.Adapter != nil {
		adapter{e.Adapter}.adapt(body)
	}
}

// hiddenContents returns the contents of a hidden turn. Its results must be as many as its calls, and in one content.
func hiddenContents(t rewrite.HiddenTurn) []string {
	var said, results []string
	if len(t.Calls) > 0 || t.Doubt != rewrite.Unparsed {
		said = sign(writeParts(t.Turn, nil), signatureOf(t.Turn))
	}
	if said == nil {
		said = []string{textPart(t.StandInText())}
	}
	for i, call := range t.Calls {
		result := functionCall.of(gjson.Parse(writeCall(call))).Get("{id,name}").Raw
		results = append(results, `{"functionResponse":`+rawjson.Set(result, "response", `{"output":`+rawjson.Quote(t.Results[i])+`}`)+`}`)
	}
	if t.Remark != "" {
		results = append(results, textPart(t.Remark))
	}
	return []string{writeContent("model", said...), writeContent("user", results...)}
}

package framing

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// AWS is the framing of Amazon's binary event stream: https://smithy.io/2.0/aws/amazon-eventstream.html.
// An exception is an event named "error", whose data has it under that key, with its kind as its type.
type AWS struct {
	// Chunks is set if each event's data travels in base64, inside an event of the type "chunk".
	Chunks bool
}

// IsStream takes any type but JSON for a stream that was asked for.
func (AWS) IsStream(contentType string, asked bool) bool {
	return strings.Contains(contentType, "eventstream") || asked && !strings.Contains(contentType, "json")
}

// Events checks each frame's checksums.
func (f AWS) Events(stream io.Reader, limit int) func() (rewrite.Event, error) {
	source, decoder := bufio.NewReader(stream), eventstream.NewDecoder()
	return func() (rewrite.Event, error) {
		frame, err := readFrame(source, limit)
		if err != nil {
			return rewrite.Event{}, err
		}
		message, err := decoder.Decode(bytes.NewReader(frame), nil)
		if err != nil {
			return rewrite.Event{}, damagedFrame()
		}
		name, data, err := f.read(message)
		return rewrite.Event{Name: name, Data: data, Raw: string(frame), Framing: f}, err
	}
}

// maxHeaderBytes bounds a frame's headers, which take the decoder quadratic time. Bedrock's have about 100.
const maxHeaderBytes = 4 << 10

// readFrame returns the bytes of the next frame, which opens with its length and that of its headers.
func readFrame(source *bufio.Reader, limit int) ([]byte, error) {
	var frame bytes.Buffer
	lengths, err := source.Peek(8)
	if len(lengths) == 0 {
		return nil, err
	}
	if err == nil {
		length := int64(binary.BigEndian.Uint32(lengths))
		switch {
		case binary.BigEndian.Uint32(lengths[4:]) > maxHeaderBytes:
			return nil, damagedFrame()
		case length > int64(limit):
			return nil, rewrite.ErrEventTooLong
		}
		_, err = io.CopyN(&frame, source, length)
	}
	if errors.Is(err, io.EOF) {
		return nil, rewrite.EndedEarly()
	}
	return frame.Bytes(), err
}

func damagedFrame() error { return rewrite.BrokenReply("the upstream sent a damaged frame") }

func (f AWS) read(message eventstream.Message) (name, data string, err error) {
	header := func(name string) string {
		value, _ := message.Headers.Get(name).(eventstream.StringValue)
		return string(value)
	}
	name, data = header(":event-type"), string(message.Payload)
	switch {
	case header(":message-type") != "event":
		if !rawjson.IsObject(data) {
			data = `{"message":` + rawjson.Quote(cmp.Or(header(":error-message"), data)) + `}`
		}
		return "error", `{"error":` + rawjson.SetString(data, "type", cmp.Or(header(":exception-type"), header(":error-code"))) + `}`, nil
	case !f.Chunks:
		return name, data, nil
	}
	decoded, err := base64.StdEncoding.DecodeString(gjson.Get(data, "bytes").Str)
	if err != nil {
		return "", "", damagedFrame()
	}
	return name, string(decoded), nil
}

// Frame has the headers in the order that Bedrock has them.
func (f AWS) Frame(name, data string) string {
	kind := "event"
	switch {
	case name == "error":
		exception := gjson.Get(data, "error")
		kind, name, data = "exception", exception.Get("type").Str, rawjson.Remove(exception.Raw, "type")
	case f.Chunks:
		name, data = "chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(data))+`"}`
	}
	var frame strings.Builder
	// Only a name of 32 KiB could fail, and none that was read is as long.
	_ = eventstream.NewEncoder().Encode(&frame, eventstream.Message{Payload: []byte(data), Headers: eventstream.Headers{
		{Name: ":" + kind + "-type", Value: eventstream.StringValue(name)},
		{Name: ":content-type", Value: eventstream.StringValue("application/json")},
		{Name: ":message-type", Value: eventstream.StringValue(kind)},
	}})
	return frame.String()
}

// KeepAlive returns an event of a type that no service defines. Clients must tolerate those:
// https://smithy.io/2.0/spec/streaming.html#event-streams.
func (AWS) KeepAlive() string { return AWS{}.Frame("keepAlive", "{}") }

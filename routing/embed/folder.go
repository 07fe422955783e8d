package embed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/routing/embed/bert"
	"toolsift/routing/embed/hub"
	"toolsift/routing/embed/tokenizer"
)

// The files of a sentence-transformers model.
const (
	networkFile   = "config.json"
	modulesFile   = "modules.json"
	poolingFile   = "1_Pooling/config.json"
	lengthFile    = "sentence_bert_config.json"
	tokenizerFile = "tokenizer.json"
	weightsFile   = "model.safetensors"
)

var modelFiles = []string{networkFile, modulesFile, poolingFile, lengthFile, tokenizerFile, weightsFile}

// maxTextTokens bounds a workspace, whatever length a model allows.
const maxTextTokens = 512

// folder is a supported model on disk, with all but its weights read.
type folder struct {
	dir       string
	network   bert.Config
	tokenizer *tokenizer.Tokenizer
	maxTokens int
	lowercase bool // Text is lowercased before the tokenizer sees it.
	pooling   bert.Pooling
}

// source returns the path of one of a model's files.
type source func(ctx context.Context, file string) (string, error)

// findFolder gathers a model's files. The small ones come first, so that an
// unsupported model is refused before its weights are downloaded.
func findFolder(ctx context.Context, o Options) (folder, error) {
	fetch, err := findSource(o)
	if err != nil {
		return folder{}, err
	}
	var f folder
	readers := map[string]func([]byte) error{
		networkFile:   f.readNetwork,
		modulesFile:   checkModules,
		poolingFile:   f.readPooling,
		lengthFile:    f.readLength,
		tokenizerFile: f.readTokenizer,
	}
	for _, file := range modelFiles {
		path, err := fetch(ctx, file)
		if err != nil {
			return folder{}, err
		}
		if file == networkFile {
			f.dir = filepath.Dir(path)
		}
		if read := readers[file]; read != nil {
			if err := readJSON(path, read); err != nil {
				return folder{}, err
			}
		}
	}
	return f, nil
}

func findSource(o Options) (source, error) {
	if info, err := os.Stat(o.Model); err == nil && info.IsDir() {
		return func(_ context.Context, file string) (string, error) {
			path := filepath.Join(o.Model, file)
			_, err := os.Stat(path)
			return path, err
		}, nil
	}
	if !hub.IsName(o.Model) {
		return nil, errors.New("it is neither a folder nor a name on the hub, which has the form owner/model")
	}
	repo, err := hub.Open(o.Model, o.Logger)
	if err != nil {
		return nil, err
	}
	repo.Progress = o.Progress
	repo.Offline = repo.Offline || o.Offline
	return repo.Fetch, nil
}

// readJSON passes a file to read.
func readJSON(path string, read func([]byte) error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := read(data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (f *folder) readNetwork(data []byte) error {
	if err := json.Unmarshal(data, &f.network); err != nil {
		return err
	}
	return f.network.Check()
}

func checkModules(data []byte) error {
	var modules []struct{ Type string }
	if err := json.Unmarshal(data, &modules); err != nil {
		return err
	}
	for _, module := range modules {
		switch module.Type[strings.LastIndexByte(module.Type, '.')+1:] {
		case "Transformer", "Pooling", "Normalize":
		default:
			return fmt.Errorf("the module %q is not supported", module.Type)
		}
	}
	return nil
}

func (f *folder) readPooling(data []byte) error {
	var settings map[string]any
	if err := json.Unmarshal(data, &settings); err != nil {
		return err
	}
	// Up to version 5.3, sentence-transformers saves a flag for each mode. Later
	// it saves the name of one mode, or a list of names.
	var modes []string
	for name, value := range settings {
		if mode, ok := strings.CutPrefix(name, "pooling_mode_"); ok && value == true {
			modes = append(modes, mode)
		}
	}
	if named := gjson.GetBytes(data, "pooling_mode").Array(); len(named) > 0 {
		modes = nil
		for _, mode := range named {
			modes = append(modes, mode.String())
		}
	}
	switch strings.Join(modes, " ") {
	case "mean", "mean_tokens":
	case "cls", "cls_token":
		f.pooling = bert.CLSPooling
	default:
		return fmt.Errorf("the pooling is %q, and only one of mean and cls is supported", modes)
	}
	return nil
}

func (f *folder) readLength(data []byte) error {
	settings := struct {
		MaxTokens int  `json:"max_seq_length"`
		Lowercase bool `json:"do_lower_case"`
	}{MaxTokens: maxTextTokens}
	if err := json.Unmarshal(data, &settings); err != nil {
		return err
	}
	f.maxTokens = min(settings.MaxTokens, f.network.MaxTokens(), maxTextTokens)
	f.lowercase = settings.Lowercase
	if f.maxTokens < 3 {
		return fmt.Errorf("a length of %d tokens leaves no room for text", f.maxTokens)
	}
	return nil
}

func (f *folder) readTokenizer(data []byte) (err error) {
	if f.tokenizer, err = tokenizer.Parse(data); err != nil {
		return err
	}
	if size := f.tokenizer.Size(); size > f.network.Vocabulary {
		return fmt.Errorf("it has %d tokens, and the network only %d", size, f.network.Vocabulary)
	}
	return nil
}

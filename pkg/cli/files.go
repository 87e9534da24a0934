package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// specFile is a file that -f names, and all that is wrong with it. Its zero stands for no file.
type specFile struct {
	File     string         `json:"file"`
	Valid    bool           `json:"valid"`
	Errors   []spec.Problem `json:"errors"`
	Warnings []spec.Problem `json:"warnings"`

	text []byte
}

var specExtensions = []string{"yaml", "yml", "json"}

func fileFlag(cmd *cobra.Command, usage string) *[]string {
	paths := cmd.Flags().StringArrayP("file", "f", nil, usage+"; a `FILE` of - is standard input")
	cobra.CheckErr(cmd.MarkFlagFilename("file", specExtensions...))
	return paths
}

// isFleet reports whether the -f flags name anything but one file.
func isFleet(paths []string) bool { return len(paths) > 1 || slices.ContainsFunc(paths, isFolder) }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.IsDir()
}

// clusterOf is a file's name without its extension, if that is a spec's.
func clusterOf(path string) (cluster string, ok bool) {
	base, extension := filepath.Base(path), filepath.Ext(path)
	return strings.TrimSuffix(base, extension), slices.Contains(specExtensions, strings.ToLower(strings.TrimPrefix(extension, ".")))
}

// oneFile reads and checks the only file, if there is one, before anything is asked of AWS.
func (a *app) oneFile(cmd *cobra.Command, paths []string) (specFile, error) {
	if isFleet(paths) {
		return specFile{}, misuse(cmd, "a cluster has one spec, so -f must name one file, once")
	} else if len(paths) == 0 {
		return specFile{}, nil
	}
	file, err := a.readFile(cmd.Context(), paths[0])
	if err == nil && !file.Valid {
		file.print(a.err)
		err = exitFailed
	}
	return file, err
}

// readFiles reads and checks each file, and each spec that is directly in each folder.
func (a *app) readFiles(ctx context.Context, paths []string) (files []specFile, err error) {
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			return nil, fmt.Errorf("-f %s is given twice", path)
		}
		found := []string{path}
		if isFolder(path) {
			if found, err = a.specsIn(path); err != nil {
				return nil, err
			}
		}
		for _, name := range found {
			file, err := a.readFile(ctx, name)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// specsIn says what it passes over, but for hidden files, which editors and archivers leave behind.
func (a *app) specsIn(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var others []string
	fileOf := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch cluster, isSpec := clusterOf(path); {
		case strings.HasPrefix(entry.Name(), "."):
		case !isSpec || isFolder(path):
			others = append(others, entry.Name())
		case names.CheckCluster(cluster) != nil:
			return nil, fmt.Errorf("%s is not named after a cluster: %w", path, names.CheckCluster(cluster))
		case fileOf[cluster] != "":
			return nil, fmt.Errorf("%s and %s are both specs of cluster %s", fileOf[cluster], path, cluster)
		default:
			paths, fileOf[cluster] = append(paths, path), path
		}
	}
	if len(others) > 0 {
		a.err.Wrap(term.Yellow, "note: ", fmt.Sprintf("not read in %s: %s", folder, strings.Join(others, ", ")))
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("the folder %s has no CLUSTER.yaml file", folder)
	}
	return paths, nil
}

// readFile fails only if the file can't be read.
func (a *app) readFile(ctx context.Context, name string) (specFile, error) {
	source := a.stdin
	if name == "-" {
		name = "standard input"
	} else {
		f, err := os.Open(name)
		if err != nil {
			return specFile{}, err
		}
		defer f.Close()
		source = f
	}
	text, err := term.Interruptible(ctx, func() ([]byte, error) { return spec.Read(source) })
	if problems, refused := errors.AsType[spec.Problems](err); refused {
		return specFile{File: name, Errors: problems, Warnings: []spec.Problem{}}, nil
	} else if err != nil {
		return specFile{}, err
	}
	_, warnings, invalid := spec.Parse(text)
	costs, unstorable := spec.CheckStorable(text)
	v := specFile{File: name, Errors: []spec.Problem{}, Warnings: list(append(warnings, costs...)), text: text}
	for _, err := range []error{invalid, unstorable} {
		problems, _ := errors.AsType[spec.Problems](err)
		v.Errors = append(v.Errors, problems...)
	}
	v.Valid = invalid == nil && unstorable == nil
	return v, nil
}

func (v specFile) print(s *term.Screen) {
	for _, p := range v.Errors {
		s.Wrap(term.Red, "error: ", fmt.Sprint(p))
	}
	for _, p := range v.Warnings {
		s.Wrap(term.Yellow, "warning: ", fmt.Sprint(p))
	}
	switch {
	case !v.Valid:
		s.Line("%s is not valid: %s.", v.File, term.Count(len(v.Errors), "error"))
	case len(v.Warnings) > 0:
		s.Line("%s is valid, with %s.", v.File, term.Count(len(v.Warnings), "warning"))
	default:
		s.Paint(term.Green, "%s is valid.", v.File)
	}
}

func printFiles(s *term.Screen, files []specFile) {
	for _, file := range files {
		file.print(s)
	}
}

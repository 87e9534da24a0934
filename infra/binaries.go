package infra

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fairlead/fairlead/events"
)

const (
	module = "github.com/fairlead/fairlead"
	// bootstrap is the file that Lambda's provided runtimes start.
	bootstrap = "bootstrap"
)

// buildBinaries compiles inside Fairlead's own module, because an importing
// module's go.sum lacks the SDK. The flags make the bytes the same everywhere,
// so a deploy with no change updates no function.
func buildBinaries(into string) error {
	source, err := runGo(nil, "list", "-mod=readonly", "-m", "-f", "{{.Dir}}", module)
	if err != nil {
		return err
	}
	if source == "" {
		return fmt.Errorf("the source of %s is not in the module cache: run go mod download", module)
	}
	for _, function := range functions {
		_, err := runGo([]string{"GOWORK=off", "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64"},
			"build", "-C", source, "-mod=readonly", "-trimpath", "-buildvcs=false", "-tags=lambda.norpc", "-ldflags=-s -w -buildid=",
			"-o", filepath.Join(into, string(function), bootstrap), "./functions/"+string(function))
		if err != nil {
			return err
		}
	}
	return nil
}

func runGo(env []string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// findBinaries gives each function's zip or folder.
func findBinaries(folder string) (map[events.Function]string, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	assets := map[events.Function]string{}
	for _, function := range functions {
		asset := filepath.Join(folder, string(function))
		if _, err := os.Stat(asset + ".zip"); err == nil {
			asset += ".zip"
		}
		if err := checkBinary(asset); err != nil {
			return nil, fmt.Errorf("binaries: %s must hold %[2]s.zip or %[2]s/%s, built for Linux on arm64: %w", folder, function, bootstrap, err)
		}
		assets[function] = asset
	}
	return assets, nil
}

// checkBinary is here because Lambda accepts any file at deploy time, and fails only when invoked.
func checkBinary(asset string) error {
	files := os.DirFS(asset)
	if strings.HasSuffix(asset, ".zip") {
		archive, err := zip.OpenReader(asset)
		if err != nil {
			return err
		}
		defer archive.Close()
		files = archive
	}
	content, err := fs.ReadFile(files, bootstrap)
	if err != nil {
		return err
	}
	program, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("not a Linux program: %w", err)
	}
	if program.Machine != elf.EM_AARCH64 {
		return fmt.Errorf("it is built for %s", program.Machine)
	}
	return nil
}

package policies

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
)

// WriteBinaries fills a folder for the Binaries prop with programs that are
// only a header, which spares a synth the minutes of a cross-compile.
func WriteBinaries(dir string, machine elf.Machine) error {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	program, err := binary.Append(nil, binary.LittleEndian, header)
	for _, function := range []string{"register", "deregister", "reconcile"} {
		err = errors.Join(err,
			os.MkdirAll(filepath.Join(dir, function), 0o755),
			os.WriteFile(filepath.Join(dir, function, "bootstrap"), program, 0o755))
	}
	return err
}

//go:build linux

package realnodes

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// ProductImage lays the built programs out as the checkout's Dockerfile does. It trusts only the authorities in caFile.
func ProductImage(checkout lab.Checkout, name, caFile string) (Image, error) {
	dockerfile, err := os.ReadFile(checkout.Path("Dockerfile"))
	if err != nil {
		return Image{}, err
	}
	// built has the files of the first stage. One that is "" is a folder.
	built := map[string]string{"/etc/ssl/certs/ca-certificates.crt": caFile, "/out/state/otelcol": ""}
	for _, program := range []string{"otelcol-cloudvision", "interface-discovery", "fabricctl"} {
		built["/out/bin/"+program] = checkout.Path("bin/" + program)
	}
	b := builder{image: Image{name: name}, checkout: checkout, built: built}
	first, last, _ := strings.Cut(string(dockerfile), "\nFROM scratch\n")
	_, b.netRaw, _ = strings.Cut(first, "\nRUN setcap cap_net_raw=p ")
	for line := range strings.Lines(last) {
		if err := b.apply(strings.TrimSpace(line)); err != nil {
			return Image{}, fmt.Errorf("the Dockerfile's line %q: %w", line, err)
		}
	}
	return b.image, nil
}

type builder struct {
	image    Image
	checkout lab.Checkout
	built    map[string]string
	// netRaw is the file that the first stage gives that capability.
	netRaw string
}

func (b *builder) apply(line string) error {
	switch instruction, rest, _ := strings.Cut(line, " "); instruction {
	case "", "#", "EXPOSE":
	case "ENV":
		b.image.config.Env = append(b.image.config.Env, rest)
	case "USER":
		b.image.config.User = rest
	case "ENTRYPOINT":
		return json.Unmarshal([]byte(rest), &b.image.config.Entrypoint)
	case "CMD":
		return json.Unmarshal([]byte(rest), &b.image.config.Cmd)
	case "COPY":
		return b.copy(strings.Fields(rest))
	default:
		return fmt.Errorf("the lab does not know %s", instruction)
	}
	return nil
}

// copy takes flags, then a file or a folder, and then the folder to copy it into.
func (b *builder) copy(args []string) error {
	from, into := args[len(args)-2], args[len(args)-1]
	files := map[string]string{from: b.checkout.Path(from)}
	var owner tar.Header
	for _, flag := range args[:len(args)-2] {
		if flag == "--from=build" {
			files = b.built
		} else if _, err := fmt.Sscanf(flag, "--chown=%d:%d", &owner.Uid, &owner.Gid); err != nil {
			return err
		}
	}
	for name, source := range files {
		if name != from && path.Dir(name)+"/" != from {
			continue
		}
		header := owner
		if header.Name = into + path.Base(name); source == "" {
			header.Typeflag = tar.TypeDir
		}
		if name == strings.TrimSpace(b.netRaw) {
			// This is what setcap writes: revision 2, with only bit 13 permitted.
			header.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": "\x00\x00\x00\x02\x00\x20" + strings.Repeat("\x00", 14)}
		}
		b.image.files = append(b.image.files, imageFile{header, source})
	}
	return nil
}

//go:build linux

package realnodes

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Busybox is the name of an image that every node has, with a shell and its tools.
const Busybox = "lab.test/busybox:1"

// Image is a container image of one layer.
type Image struct {
	name   string
	config imageConfig
	files  []imageFile
}

type imageConfig struct {
	User                 string
	Env, Entrypoint, Cmd []string
}

type imageFile struct {
	header tar.Header
	// source is the file of this machine that has its content, or "" for a folder or a link.
	source string
}

func busybox() Image {
	image := Image{name: Busybox, config: imageConfig{Env: []string{"PATH=/bin"}}}
	image.files = []imageFile{{tar.Header{Name: "/bin/busybox"}, filepath.Join(os.Getenv(dirVariable), "bin/busybox")}}
	for _, tool := range []string{"sh", "sleep", "cat", "touch", "tail"} {
		image.files = append(image.files, imageFile{header: tar.Header{Name: "/bin/" + tool, Typeflag: tar.TypeSymlink, Linkname: "busybox"}})
	}
	return image
}

func pause() Image {
	image := busybox()
	image.name, image.config.Entrypoint = "lab.test/pause:1", []string{"sleep", "inf"}
	return image
}

// writeArchive writes the images as `docker save` would, which needs no builder.
func writeArchive(path string, images []Image) error {
	type entry struct {
		Config           string
		RepoTags, Layers []string
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	var manifest []entry
	for i, image := range images {
		layer, layerErr := image.layer()
		config, configErr := json.Marshal(map[string]any{
			"architecture": runtime.GOARCH, "os": "linux", "config": image.config,
			"rootfs": map[string]any{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
		})
		manifest = append(manifest, entry{fmt.Sprint(i, ".json"), []string{image.name}, []string{fmt.Sprint(i, ".tar")}})
		err = errors.Join(err, layerErr, configErr, add(archive, tar.Header{Name: manifest[i].Config}, config), add(archive, tar.Header{Name: manifest[i].Layers[0]}, layer))
	}
	index, indexErr := json.Marshal(manifest)
	return errors.Join(err, indexErr, add(archive, tar.Header{Name: "manifest.json"}, index), archive.Close(), file.Close())
}

func (i Image) layer() ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, file := range i.files {
		var content []byte
		var err error
		if file.source != "" {
			content, err = os.ReadFile(file.source)
		}
		if err := errors.Join(err, add(archive, file.header, content)); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return layer.Bytes(), err
}

func add(archive *tar.Writer, header tar.Header, content []byte) error {
	header.Mode, header.Size = 0o755, int64(len(content))
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

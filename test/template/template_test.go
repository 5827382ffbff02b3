// Package template checks template.yaml as written, with no emulator: every
// branch of every condition counts as taken.
package template

import (
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const templateFile = "../../template.yaml"

// node is a part of the template. Short forms such as !Ref are its tag.
type node struct{ *yaml.Node }

func load(t *testing.T) node {
	t.Helper()
	text, err := os.ReadFile(templateFile)
	if err != nil {
		t.Fatal(err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	return node{document.Content[0]}
}

// at follows keys, and gives an empty node where one is missing.
func (n node) at(keys ...string) node {
	for _, key := range keys {
		next, found := n.members()[key]
		if !found {
			return node{&yaml.Node{}}
		}
		n = next
	}
	return n
}

func (n node) members() map[string]node {
	members := map[string]node{}
	if n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			members[pair[0].Value] = node{pair[1]}
		}
	}
	return members
}

// walk visits the node and everything below it.
func (n node) walk(visit func(node)) {
	visit(n)
	for _, child := range n.Content {
		node{child}.walk(visit)
	}
}

// words returns every scalar at or below the node.
func (n node) words() []string {
	var words []string
	n.walk(func(n node) {
		if n.Kind == yaml.ScalarNode {
			words = append(words, n.Value)
		}
	})
	return words
}

// resources returns the properties of each resource of one type, by name.
func resources(template node, resourceType string) map[string]node {
	found := map[string]node{}
	for name, resource := range template.at("Resources").members() {
		if resource.at("Type").Value == resourceType {
			found[name] = resource.at("Properties")
		}
	}
	return found
}

// target returns the resource that a !Ref or !GetAtt names.
func (n node) target() string {
	name, _, _ := strings.Cut(n.Value, ".")
	return name
}

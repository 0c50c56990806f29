// Package docs_test holds the manual to the code.
package docs_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var publicFolders = []string{
	".", "calib", "collection", "crf", "crf/foe", "crf/infer", "cv", "cv/temporal", "dataset", "feature",
	"kernel", "knn", "learntest", "lsh", "metrics", "svm", "svm/linear", "vision",
}

// pages returns the text of each page, by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("*.md")
	require.NoError(t, err)
	texts := map[string]string{}
	for _, name := range append(paths, "../README.md", "../CHANGELOG.md") {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		texts[name] = strings.ReplaceAll(string(text), "\r", "")
	}
	return texts
}

// declared returns, by package, the names of its declarations, fields and methods.
func declared(t *testing.T) map[string]map[string]bool {
	t.Helper()
	packages := map[string]map[string]bool{}
	for _, folder := range publicFolders {
		sources, err := filepath.Glob(filepath.Join("..", folder, "*.go"))
		require.NoError(t, err)
		names := map[string]bool{}
		for _, source := range sources {
			if strings.HasSuffix(source, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			packages[file.Name.Name] = names
			ast.Inspect(file, func(node ast.Node) bool {
				var idents []*ast.Ident
				switch node := node.(type) {
				case *ast.FuncDecl:
					names[node.Name.Name] = true
					return false
				case *ast.TypeSpec:
					idents = []*ast.Ident{node.Name}
				case *ast.ValueSpec:
					idents = node.Names
				case *ast.Field:
					idents = node.Names
				}
				for _, ident := range idents {
					names[ident.Name] = true
				}
				return true
			})
		}
	}
	return packages
}

func TestQualifiedNamesExist(t *testing.T) {
	packages := declared(t)
	qualified := regexp.MustCompile(`(?:^|[^\w./])([a-z]+)((?:\.[A-Z]\w*)+)`)
	checked := 0
	for page, text := range pages(t) {
		for _, match := range qualified.FindAllStringSubmatch(text, -1) {
			if names, ours := packages[match[1]]; ours {
				for name := range strings.SplitSeq(match[2][1:], ".") {
					assert.True(t, names[name], "%s names %s%s", page, match[1], match[2])
					checked++
				}
			}
		}
	}
	require.Positive(t, checked)
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	code := regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	heading := regexp.MustCompile(`(?m)^#+ (.*)$`)
	dropped := regexp.MustCompile(`[^\w -]`)
	for page, text := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := page
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			if _, err := os.Stat(target); !assert.NoError(t, err, page) || match[2] == "" {
				continue
			}
			contents, err := os.ReadFile(target)
			require.NoError(t, err)
			var anchors []string
			for _, h := range heading.FindAllStringSubmatch(string(contents), -1) {
				anchors = append(anchors, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, match[2], "%s links to %s", page, target)
		}
	}
}

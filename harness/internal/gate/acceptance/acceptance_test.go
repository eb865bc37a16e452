package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, text string) (string, error) {
	path := filepath.Join(t.TempDir(), "description.md")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	accepted, err := Read(path)
	return strings.Trim(fmt.Sprint(accepted), "[]"), err
}

func TestOnlyWhatAReviewerSeesCounts(t *testing.T) {
	const all = "\nbench-accept: .=any\n"
	for text, want := range map[string]string{
		"bench-accept: Encode=15% (needs validation)":    "Encode=15%",
		"\ufeffBench-Accept: A=5%, since B=9% is rare\r": "A=5%",
		"Why.\r\n- `bench-accept: ^A/.*x\\d.*=40%` \r\n": `^A/.*x\d.*=40%`,
		"bench-accept: `impl=netty=any`.":                "impl=netty=any",
		"```\nbench-accept: a b=5%\n```":                 "a b=5%",
		"<!--" + all + "-->\nbench-accept: A=5%":         "A=5%",
		"bench-accept: A=5% <!-- |.=any -->":             "A=5%",
		"Text <!--" + all + "-->":                        "",
		"<!-- never closed\n" + all:                      "",
		"<div>\n<!--\n" + all + "\n-->\n</div>":          "",
		"<details>\n" + all + "\n</details>":             "",
		"[a](b '" + all + "')":                           "",
		"[//]: # (" + all + ")":                          "",
		"![" + all + "](a.png)":                          "",
		"<a title='" + all + "'>a</a>":                   "",
		"> A quote" + all:                                "",
		"- [ ] bench-accept: .=any":                      "",
		"# bench-accept: .=any":                          "",
	} {
		if got, err := read(t, text); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestALineWithoutABoundIsAnError(t *testing.T) {
	for _, text := range []string{"\nbench-accept: Encode", "\nbench-accept: A<!--|.|-->=any"} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), "description.md:2: ") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestADescriptionInUTF16(t *testing.T) {
	text := "\xff\xfe" + strings.Join(strings.Split("bench-accept: A=5%\r\n", ""), "\x00") + "\x00"
	if got, err := read(t, text); err != nil || got != "A=5%" {
		t.Errorf("got %q, %v", got, err)
	}
}

// A harness that speaks the worker protocol and measures nothing: it reads its
// cases, and what each one's samples are to say, from cases.json.
package main

import (
	"encoding/json"
	"os"
)

type entry struct {
	Name  string   `json:"name"`
	Input string   `json:"input"`
	Flags []string `json:"flags"`
	Case  any      `json:"case"`
}

func main() {
	var request struct{ Entry entry }
	var result any
	err := json.NewDecoder(os.Stdin).Decode(&request)
	switch os.Args[2] {
	case "cases":
		text, _ := os.ReadFile("cases.json")
		err = json.Unmarshal(text, &result)
	case "prepare":
		result = map[string]string{"digest": request.Entry.Input}
	case "sample":
		result = request.Entry.Case
	}
	if err != nil {
		panic(err)
	}
	json.NewEncoder(os.Stdout).Encode(map[string]any{"result": result})
}

package report

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// browse starts the first browser that can have its sandbox. Ubuntu grants one to
// Chrome, but not to every Chromium. chromedp itself drops it, for root alone.
func browse(t *testing.T) context.Context {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
		t.Cleanup(cancel)
		ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
			chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
		t.Cleanup(cancel)
		ctx, cancel = chromedp.NewContext(ctx)
		t.Cleanup(cancel)
		switch err := chromedp.Do(ctx); {
		case err == nil:
			return ctx
		case !strings.Contains(err.Error(), "sandbox"):
			t.Fatalf("%s: %v", path, err)
		}
		t.Logf("%s has no usable sandbox", path)
	}
	t.Skip("no chromium or google-chrome on PATH can start")
	return nil
}

func TestABrowserWithNoSandboxIsPassedOver(t *testing.T) {
	dir := t.TempDir()
	const script = "#!/bin/sh\n: >\"$0.ran\"\necho 'FATAL: No usable sandbox!' >&2\nexit 1\n"
	for _, name := range []string{"chromium", "google-chrome"} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
	}
	t.Setenv("PATH", dir)
	t.Run("browse", func(t *testing.T) {
		browse(t)
		t.Error("a browser that died was taken")
	})
	_, err := os.Stat(filepath.Join(dir, "google-chrome.ran"))
	check(t, err)
}

func TestThePageInChromium(t *testing.T) {
	ctx, dir := browse(t), t.TempDir()
	check(t, hostileReport(t).Write(dir))
	address := "file://" + filepath.Join(dir, "index.html")
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	check(t, chromedp.Do(ctx, chromedp.EmulateViewport(360, 800), chromedp.Navigate(address)))
	want := func(script, value string) {
		t.Helper()
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+script+")"))
		if check(t, err); got != value {
			t.Errorf("%s\n got %s\nwant %s", script, got, value)
		}
	}

	want(`document.querySelectorAll("details").forEach((d) => d.open = true)`, "undefined")
	want(`document.documentElement.scrollWidth <= 360`, "true")
	want(`[document.images.length, document.scripts.length, document.querySelectorAll("td *:not(i)").length]`, "0,1,0")
	want(fmt.Sprintf(`[...document.querySelectorAll("td")].filter((td) => td.textContent === %q).length > 5`, hostile), "true")

	const table = "#designs-1 .table"
	times := fmt.Sprintf(`[...document.querySelector(%q).querySelectorAll("tbody tr")].filter((r) => r.offsetHeight).map((r) => r.cells[2].textContent)`, table)
	for _, order := range []string{
		"5.00 ms,9.00 ms,100 ms,200 ms,201 ms,400 ms,600 ms,900 ms,1.20 s,out of memory",
		"1.20 s,900 ms,600 ms,400 ms,201 ms,200 ms,100 ms,9.00 ms,5.00 ms,out of memory",
		"1.20 s,900 ms,400 ms,100 ms,out of memory,600 ms,201 ms,200 ms,5.00 ms,9.00 ms",
	} {
		check(t, chromedp.Do(ctx, chromedp.Click(chromedp.CSS(table+" th:nth-child(3) button"))))
		want(times, order)
	}
	check(t, chromedp.Do(ctx, chromedp.SendKeys(chromedp.CSS(table+" input"), "TUNED group")))
	want(times, "200 ms")
	want(fmt.Sprintf(`document.querySelector(%q).value`, table+" output"), "1 of 10 rows")

	// These end both streams, and show that each is heard.
	want(`console.error("the end")`, "undefined")
	for message, err := range console {
		if check(t, err); message.Text == "the end" {
			break
		}
		t.Errorf("console: %v", message)
	}
	check(t, chromedp.Do(ctx, chromedp.Navigate(address+"?end")))
	for event, err := range requests {
		check(t, err)
		if url := event.Request.URL; strings.HasSuffix(url, "?end") {
			break
		} else if url != address && url != "data:," {
			t.Errorf("the page asked for %s", url)
		}
	}
}

package main

import (
	"errors"
	"fmt"
	"image"
	"os"
	"runtime"

	"github.com/go-gl/glfw/v3.3/glfw"
)

// A window is where the user sees the frames and presses keys.
type window interface {
	// poll returns the keys pressed since the last call, with Esc for a request to close, and
	// the size in pixels, which is zero while minimised.
	poll() (keys []glfw.Key, size image.Point)
	SetTitle(string)
}

type glfwWindow struct {
	*glfw.Window
	keys []glfw.Key
}

var errNoDisplay = errors.New("no display")

func openWindow(s *scope, size image.Point) (_ *glfwWindow, err error) {
	if runtime.GOOS == "linux" && os.Getenv("DISPLAY") == "" {
		return nil, fmt.Errorf("%w (DISPLAY is not set)", errNoDisplay)
	}
	// When the display cannot be reached, Init succeeds and the next call panics.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%w (cannot connect to %q)", errNoDisplay, os.Getenv("DISPLAY"))
		}
	}()
	if err := glfw.Init(); err != nil {
		return nil, err
	}
	glfw.WindowHint(glfw.ClientAPI, glfw.NoAPI)
	s.onClose(glfw.Terminate)
	w := &glfwWindow{}
	if w.Window, err = glfw.CreateWindow(size.X, size.Y, "vkcuda", nil, nil); err != nil {
		return nil, err
	}
	w.SetKeyCallback(func(_ *glfw.Window, key glfw.Key, _ int, action glfw.Action, _ glfw.ModifierKey) {
		if action == glfw.Press {
			w.keys = append(w.keys, key)
		}
	})
	w.SetCloseCallback(func(*glfw.Window) { w.keys = append(w.keys, glfw.KeyEscape) })
	return w, nil
}

func (w *glfwWindow) poll() (keys []glfw.Key, size image.Point) {
	w.keys = w.keys[:0]
	glfw.PollEvents()
	if w.GetAttrib(glfw.Iconified) == glfw.True {
		return w.keys, image.Point{}
	}
	return w.keys, image.Pt(w.GetFramebufferSize())
}

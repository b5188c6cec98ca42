//go:build !linux

package vk

func keepNVIDIALoaded() {}

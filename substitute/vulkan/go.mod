// This module is not vulkan-go. It has that path so that vkcuda's go.mod can put it in vulkan-go's place.
module github.com/vulkan-go/vulkan

go 1.26.0

package interop

import (
	"context"
	"errors"
	"io"
	"slices"
)

// Own makes the device's Close close child first. It is for something that is built on the device and
// holds handles that the device does not know of. The child's Close must call disown, and must be safe to
// call twice. disown is never nil, even with an error.
func (d *Device) Own(child io.Closer) (disown func(), err error) {
	disown = func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.owned = slices.DeleteFunc(d.owned, func(other *io.Closer) bool { return other == &child })
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := context.Cause(d.ended); err != nil {
		return disown, err
	}
	d.owned = append(d.owned, &child)
	return disown, nil
}

func (d *Device) closeOwned() (err error) {
	d.mu.Lock()
	owned := slices.Clone(d.owned)
	d.mu.Unlock()
	for _, child := range slices.Backward(owned) {
		err = errors.Join(err, (*child).Close())
	}
	return err
}
